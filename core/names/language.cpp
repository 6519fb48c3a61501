#include "names/lexicon.h"

namespace mw::names {
namespace {

class NodeReader {
 public:
  NodeReader(Words code, std::span<const std::string_view> texts, Language& language,
             const Alphabet& alphabet)
      : numbers(code), texts_(texts), language_(language), alphabet_(alphabet) {}

  template <class Read>
  void each(Read read) {
    for (u32 count = numbers.next(); count > 0; --count) {
      Meter::spend(4);
      read();
    }
  }

  std::string_view text() {
    if (texts_.empty()) throw Misuse("the intermediate form is cut short");
    return std::exchange(texts_, texts_.subspan(1)).front();
  }

  Name name(std::string_view given) {
    std::string text = lower(given);
    if (const auto found = language_.names.find(text); found != language_.names.end())
      return found->second;
    const Name name{size32(language_.known)};
    language_.known.emplace_back().info.text = std::move(text);
    return language_.names[language_.known.back().info.text] = name;
  }

  Language::Known& known() { return language_.known[name(text())]; }

  void bar(std::string_view barred) {
    Bar& bar = language_.bars.emplace_back();
    for (const char byte : barred) bar.bytes.set(static_cast<u8>(byte));
    const bool bars_non_ascii = (bar.bytes >> 0x80).any();
    for (u32 byte = 0; byte < 256; ++byte) {
      if (byte >= 0x80) bar.bytes[byte] = bars_non_ascii;
      if (!bar.bytes[byte]) bar.others |= kSketchOfByte[byte];
    }
  }

  WordList words(bool ignores_case) {
    std::vector<std::string> texts;
    std::vector<WordList::Entry> entries;
    each([&] {
      texts.push_back(ignores_case ? lower(text()) : std::string(text()));
      entries.push_back({numbers.below(language_.bars.size())});
    });
    return {texts, std::move(entries), ignores_case, alphabet_};
  }

  Pattern& lexeme() {
    Pattern& pattern = language_.patterns.emplace_back();
    pattern.code = LexemeCode(text());
    pattern.least = numbers.next();
    pattern.most = numbers.next();
    return pattern;
  }

  void pattern() {
    Pattern& pattern = lexeme();
    pattern.bar = numbers.below(language_.bars.size());
    pattern.opening = static_cast<u8>(numbers.below(0x80));
    pattern.closing = static_cast<u8>(numbers.below(0x80));
  }

  Field field() { return {name(text()), 0, numbers.below(language_.value_lists.size() + 1)}; }

  void record() {
    const u32 number = size32(language_.records);
    Record& record = language_.records.emplace_back();
    record.name = name(text());
    language_.known[record.name].record = number;
    each([&] {
      record.fields.push_back(field());
      language_.known[record.fields.back().name].holders.push_back(number);
    });
    record.width = numbers.below(record.fields.size() + 1);
    for (const Field& hidden : std::span(record.fields).subspan(record.width)) {
      Language::Known& known = language_.known[hidden.name];
      known.is_hidden = known.info.is_singled_out = true;
    }
    record.weight = numbers.below(1 << 20);
  }

  CodeReader numbers;

 private:
  std::span<const std::string_view> texts_;
  Language& language_;
  const Alphabet& alphabet_;
};

bool has_sound_operands(const Language& language, const Move& move, u32 state_count) {
  if (move.reads_name()) {
    return move.first >= 1 && move.first <= language.style_count() &&
           (move.op != Op::kExportAs || move.second <= language.word_lists.size());
  }
  switch (move.op) {
    case Op::kWords:
      return move.first < language.word_lists.size();
    case Op::kPattern:
      return move.first < language.first_blank;
    case Op::kCall:
      return move.first < state_count;
    case Op::kHint:
      return Hint{move.first} < Hint::kEnd;
    default:
      return true;
  }
}

void index_moves(Language& language) {
  std::vector<Move>& moves = language.moves;
  const u32 state_count = 2 * size32(moves) + 1;
  for (const Move& move : moves) {
    if (std::max(move.source, move.target) >= state_count ||
        !has_sound_operands(language, move, state_count))
      throw Misuse("a move of a scoped terminal has a state or an operand out of range");
  }
  std::ranges::stable_sort(moves, {}, &Move::source);
  for (u32 state = 0, at = 0; state <= state_count; ++state) {
    while (at < moves.size() && moves[at].source < state) ++at;
    language.first_moves.push_back(at);
  }
}

void study(Pattern& pattern, const Lexicon::Start& start, std::span<const Bar> bars) {
  if (!start.cursor) return;
  if (start.lexeme->is_quoted()) throw Misuse("a scoped terminal's patterns must be plain");
  std::bitset<256> firsts;
  for (u32 byte = 0; byte < 256; ++byte) {
    if (Cursor cursor = *start.cursor; !start.lexeme->step(cursor, static_cast<u8>(byte))) continue;
    firsts.set(byte);
    pattern.first_byte = static_cast<u8>(byte);
    pattern.first_bytes |= kSketchOfByte[byte];
  }
  for (const Bar& bar : bars) {
    if ((firsts & bar.bytes).any() && (firsts & ~bar.bytes).any())
      throw Misuse("a bar must hold all of a pattern's first bytes or none");
  }
  pattern.example = rest_of(*start.lexeme, *start.cursor);
}

}  // namespace

WordList::WordList(std::span<const std::string> texts, std::vector<Entry> listed, bool folds,
                   const Alphabet& alphabet)
    : entries(std::move(listed)), ignores_case(folds) {
  Meter::spend(texts.size() * std::bit_width(texts.size()));
  literals =
      Literals(std::vector<std::string_view>(texts.begin(), texts.end()),
               [&](std::string_view text) { return !text.empty() && alphabet.spells(text); });
  for (u32 at = 0; at < literals.size(); ++at) {
    first_bytes |= kSketchOfByte[byte_at(literals[at], 0)];
    if (first == kNone || literals.index(at) < literals.index(first)) first = at;
  }
}

bool WordList::step(LiteralCursor& cursor, u8 byte) const {
  return cursor.begin < cursor.end && literals.step(cursor, ignores_case ? lower(byte) : byte);
}

Language::Language(Words numbers, std::span<const std::string_view> texts, const Alphabet& alphabet,
                   const Limits& limits) {
  NodeReader node(numbers, texts, *this, alphabet);
  node.each([&] {
    const Words move = node.numbers.take(5);
    if (Op{move[1]} >= Op::kEnd) throw Misuse("a scoped terminal has an unknown operation");
    moves.push_back({move[0], Op{move[1]}, move[2], move[3], move[4]});
  });
  node.each([&] { node.bar(node.text()); });
  node.bar("");
  node.each([&] { word_lists.push_back(node.words(true)); });
  node.each([&] { value_lists.push_back(node.words(false)); });
  node.each([&] { node.pattern(); });
  first_blank = size32(patterns);
  node.each([&] { node.pattern(); });
  first_style = size32(patterns);
  node.each([&] { node.pattern(); });
  node.lexeme();
  if (style_count() == 0) throw Misuse("a scoped terminal needs a style for its names");
  node.each([&] { node.known().info.is_reserved = true; });
  node.each([&] {
    NameInfo& info = node.known().info;
    info.is_unexported = info.is_singled_out = true;
  });
  node.each([&] { node.record(); });
  node.each([&] {
    const Field field = node.field();
    known[field.name].owed_values = field.values;
  });
  most_fields = node.numbers.below(1 << 20);
  most_weight = node.numbers.below(1 << 20);
  for (char letter = 'a'; letter <= 'z'; ++letter) stock.push_back(node.name({&letter, 1}));
  index_moves(*this);
  for (const Move& move : moves) {
    if (move.op != Op::kExportAs || move.second == 0) continue;
    const Literals& excluded = word_lists[move.second - 1].literals;
    for (u32 at = 0; at < excluded.size(); ++at) {
      const Name name = node.name(excluded[at]);
      known[name].info.is_singled_out = true;
    }
  }

  Lexicon lexicon(*this, alphabet, limits);
  for (u32 at = 0; at + 1 < patterns.size(); ++at) study(patterns[at], lexicon.start(at), bars);
  std::vector<Name> all;
  for (Name name{}; name < known.size(); ++name) {
    lexicon.describe(known[name].info);
    if (known[name].info.is_odd) odd_names.push_back(name);
    all.push_back(name);
  }
  known_spellings = lexicon.spell_all(all, style_count(), true);
}

}  // namespace mw::names
