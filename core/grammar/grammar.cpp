#include <bit>

#include "grammar/analysis.h"
#include "unique/detours.h"

namespace mw {

Grammar::Grammar(std::span<const Record> records, SymbolId start, const Limits& limits,
                 const Vocabulary* vocabulary)
    : limits_(limits), start_(start) {
  i64 states = limits.automaton_states;
  const Meter meter("compile_work", limits.compile_work, states);
  Analysis analysis{vocabulary, vocabulary ? vocabulary->alphabet() : Alphabet::everything(),
                    size32(records)};
  symbols_.reserve(records.size() + 2);
  costs_.reserve(records.size() + 2);
  for (const Record& record : records) add(record, analysis);
  const std::string_view nothing;
  add({Kind::kLiterals, {}, {}, {&nothing, 1}}, analysis);
  add({Kind::kRule,
       std::array<u32, 1>{start},
       std::array<u32, 9>{0, kUnbounded, 0, 0, 1, 1, 0, 1, 0},
       {}},
      analysis);

  for (ObjectShape& object : objects_) count_keys(object, analysis);
  find_costs(analysis);
  if (std::ranges::any_of(rules_, [](const Rule& rule) { return rule.distinct.has_value(); })) {
    for (Rule& rule : rules_) {
      if (!rule.distinct) continue;
      find_detours(rule, *this, analysis);
      may_lack_items_ |= analysis.has_lost_values && rule.min_count() > 1;
    }
    find_costs(analysis);
  }
  for (Rule& rule : rules_) rule.finish(costs_);
  find_sequels(analysis);
}

void Grammar::add(const Record& record, Analysis& analysis) {
  // Texts are sorted.
  Meter::spend(4 + record.symbols.size() +
               record.texts.size() * std::bit_width(record.texts.size()));
  for (const u32 symbol : record.symbols) {
    if (symbol != kNone && symbol >= analysis.record_count)
      throw Misuse("the intermediate form names an unknown symbol");
    analysis.references.push_back(SymbolId{symbol == kNone ? analysis.record_count : symbol});
  }
  analysis.first_part.push_back(size32(analysis.references));
  const Symbols symbols = analysis.parts(SymbolId{size32(symbols_)});
  CodeReader numbers(record.numbers);
  Cost& cost = costs_.emplace_back(kImpossible);

  switch (record.kind) {
    case Kind::kLexeme: {
      if (record.texts.size() != 1) throw Misuse("the intermediate form has a lexeme without code");
      const Words bounds = numbers.take(3);
      symbols_.push_back({record.kind, size32(lexemes_)});
      const std::string_view bytes = record.texts[0];
      const auto [first_use, is_new] = analysis.first_uses.insert(
          {reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size()}, size32(lexemes_));
      lexemes_.push_back({is_new ? LexemeCode(bytes) : lexemes_[*first_use].code, bounds[0],
                          bounds[2] == 0 ? 0 : bounds[1], bounds[2]});
      const LexemeUse& use = lexemes_.back();
      has_token_caps_ |= use.max_tokens != kUnbounded;
      analysis.lexemes.push_back(find_lexeme(use.code, analysis.alphabet, limits_));
      symbols_.back().first_bytes = analysis.lexemes.back()->first_bytes();
      cost = analysis.lexemes.back()->shortest_bytes(use.least, use.most);
      return;
    }
    case Kind::kLiterals: {
      symbols_.push_back({record.kind, size32(literals_)});
      const Literals& literals = literals_.emplace_back(record.texts, [&](std::string_view text) {
        if (text.empty()) cost = 0;
        return !text.empty() && analysis.keeps(text);
      });
      for (u32 at = 0; at < literals.size(); ++at)
        symbols_.back().first_bytes |= kSketchOfByte[byte_at(literals[at], 0)];
      if (literals.size() > 0) cost = std::min<Cost>(cost, literals.shortest());
      return;
    }
    case Kind::kTokens: {
      symbols_.push_back({record.kind, size32(token_sets_)});
      TokenSet& set = token_sets_.emplace_back();
      set.excludes = numbers.next() != 0;
      if (set.excludes && !analysis.vocabulary) throw Misuse("token references need a vocabulary");
      const u32 end = analysis.vocabulary ? analysis.vocabulary->size() : kNone;
      while (!numbers.done()) set.listed.push_back(TokenId{numbers.below(end)});
      std::ranges::sort(set.listed);
      if (!set.excludes && !set.listed.empty()) set.example = set.listed[0];
      for (TokenId token{};
           set.excludes && set.example == kNoToken && token < analysis.vocabulary->size();
           ++token) {
        if (set.contains(token, *analysis.vocabulary)) set.example = token;
      }
      if (set.example != kNoToken) cost = 1;
      return;
    }
    case Kind::kScoped: {
      symbols_.push_back({record.kind, size32(languages_), ~ByteSketch{0}});
      auto compiled = names::compile(record.numbers, record.texts, analysis.alphabet, limits_);
      languages_.push_back(std::move(compiled.language));
      cost = compiled.cost;
      return;
    }
    case Kind::kRule:
      symbols_.push_back({record.kind, size32(rules_)});
      rules_.emplace_back(symbols, numbers);
      return;
    case Kind::kObject:
      return add_object(record, symbols, analysis);
    default:
      throw Misuse("the intermediate form has a record of an unknown kind");
  }
}

void Grammar::add_object(const Record& record, Symbols symbols, Analysis& analysis) {
  Literals keys(record.texts,
                [&](std::string_view key) { return key.size() >= 2 && analysis.keeps(key); });
  symbols_.push_back({record.kind, size32(objects_), kSketchOfByte['"']});
  objects_.emplace_back(symbols, CodeReader(record.numbers), std::move(keys), size32(record.texts));
  has_conditions_ |= objects_.back().has_conditions();
}

void Grammar::count_keys(ObjectShape& object, const Analysis& analysis) const {
  for (KeyClass& keys : object.classes) {
    if (!is_productive(keys.key)) continue;
    if (kind(keys.key) != Kind::kLexeme) throw Misuse("a class of keys must be a lexeme");
    Lexeme& matcher = *analysis.lexemes[index(keys.key)];
    const Cursor start = *matcher.start(lexeme(keys.key).least, lexeme(keys.key).most);
    const u64 cap = kUnbounded;
    keys.capacity = matcher.automaton().count(start.state, start.least, start.most, cap);
    keys.detour = matcher.detour_bytes();
    for (u32 at = 0; keys.capacity < cap && at < object.keys.size(); ++at) {
      Cursor cursor = start;
      Meter::spend(object.keys[at].size());
      keys.capacity -= std::ranges::all_of(
          object.keys[at], [&](char byte) { return matcher.step(cursor, static_cast<u8>(byte)); });
    }
  }
}

// See lexeme/sequel.h.
void Grammar::find_sequels(const Analysis& analysis) {
  // A scoped terminal may begin with anything.
  if (!languages_.empty()) return;
  Groups leads;
  ByteSketch starts = objects_.empty() ? 0 : kSketchOfByte['"'];  // of terminals beyond ASCII
  for (const std::shared_ptr<Lexeme>& one : analysis.lexemes) {
    if (one->all_bytes() & kSketchBeyondAscii) starts |= one->first_bytes();
    leads = leads_after_word(*one, leads);
  }
  for (const Literals& set : literals_) {
    for (u32 at = 0; at < set.size(); ++at) {
      Groups before;
      for (const char byte : set[at]) {
        const Groups group = Groups::of_byte(static_cast<u8>(byte));
        if (static_cast<u8>(byte) >= 0x80) starts |= kSketchOfByte[byte_at(set[at], 0)];
        if (!(before & ~kWordGroups).any()) leads |= group & kGroupsBeyondAscii;
        before |= group;
      }
    }
  }
  for (u32 at = 0; at < lexemes_.size(); ++at) {
    const ByteSketch bytes = analysis.lexemes[at]->all_bytes();
    const bool stays_ascii = !(bytes & starts) && !((bytes | starts) & kSketchBeyondAscii);
    if (!analysis.lexemes[at]->is_quoted())
      lexemes_[at].sequel = stays_ascii ? Sequel{{}, true} : Sequel{leads};
  }
  if (kind(start_) == Kind::kLexeme) lexemes_[index(start_)].sequel = {.is_nothing = true};
}

bool Grammar::has_plain_rules() const {
  return kind(start_) == Kind::kRule && objects_.empty() && languages_.empty() &&
         std::ranges::none_of(rules_, &Rule::remembers_items);
}

// Parts mostly come before what holds them, so most symbols are evaluated once.
void Grammar::find_costs(const Analysis& analysis) {
  std::vector<u32> last_use(symbol_count(), kNone);
  std::vector<std::pair<SymbolId, u32>> uses;  // the user, and the part's previous use
  std::vector<SymbolId> queue;
  std::vector<bool> queued(symbol_count());
  uses.reserve(analysis.references.size());
  for (SymbolId symbol{}; symbol < symbol_count(); ++symbol) {
    if (kind(symbol) < Kind::kRule) continue;
    costs_[symbol] = kImpossible;
    queue.push_back(symbol);
    queued[symbol] = true;
    for (const SymbolId part : analysis.parts(symbol))
      uses.emplace_back(symbol, std::exchange(last_use[part], size32(uses)));
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const SymbolId symbol = queue[next];
    queued[symbol] = false;
    const Cost cost = kind(symbol) == Kind::kRule ? rules_[index(symbol)].evaluate(costs_)
                                                  : objects_[index(symbol)].evaluate(costs_);
    if (std::exchange(costs_[symbol], cost) == cost) continue;
    for (u32 use = last_use[symbol]; use != kNone; use = uses[use].second) {
      const SymbolId user = uses[use].first;
      Meter::spend(1);
      if (!queued[user]) queue.push_back(user);
      queued[user] = true;
    }
  }
}

}  // namespace mw
