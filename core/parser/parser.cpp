#include "parser/parser.h"

#include <cstring>

#include "parser/json_text.h"

namespace mw {
namespace {

constexpr std::size_t kItemWords = sizeof(Item) / sizeof(u32);
constexpr std::size_t kMostItemsSearched = 12;

// A set's key is whether it accepts, then the items that began before it and can go on.
template <class Visit>
void for_each_kernel_item(Words key, Visit visit) {
  for (std::size_t at = 1; at < key.size(); at += kItemWords)
    visit(Item{key[at], key[at + 1], key[at + 2], SetId{key[at + 3]}});
}

}  // namespace

void Parser::ItemSet::add(const Item& item) {
  const auto index = [&](const Item& one) {
    return index_.insert({pack(one.symbol, one.state), pack(one.frame, one.origin)}, true).second;
  };
  if (items.size() == kMostItemsSearched && index_.size() == 0) std::ranges::for_each(items, index);
  if (items.size() < kMostItemsSearched ? std::ranges::find(items, item) == items.end()
                                        : index(item))
    items.push_back(item);
}

Parser::Parser(const Grammar& grammar) : grammar_(grammar) {
  sets_.reserve(64);
  waits_.reserve(32);
  expects_.reserve(96);
  scanned_.reserve(96);
  frames_.reserve(16);
  pending_.items.reserve(16);
  pending_.add({grammar.root(), 0, 0, kNoSet});
  Text text = Text::unknown();
  complete(text);
}

// `visit` gets the symbol, the item after it, and the item's own risk on that edge.
template <class Visit>
void Parser::for_each_edge(const Item& item, Visit visit) {
  if (is_object(item)) {
    const ObjectShape& object = grammar_.object(item.symbol);
    const Choices choices = frames_[item.frame].choices;
    const MemberId member = item.state >> kPhaseBits;
    const auto edge = [&](SymbolId symbol, u32 state) {
      visit(symbol, Item{item.symbol, state, item.frame, item.origin}, 0);
    };
    const auto phase = static_cast<Phase>(item.state & ((1 << kPhaseBits) - 1));
    if (phase == kUnopened) edge(object.open, kOpened);
    if (phase == kBeforeColon) edge(object.colon, member << kPhaseBits | kBeforeValue);
    if (phase == kBeforeValue) edge(object.value(member), kAfterValue);
    if (phase != kOpened && phase != kAfterValue) return;
    if (choices.can_go_on) edge(phase == kOpened ? object.first : object.comma, kBeforeKey);
    if (choices.can_close) edge(phase == kOpened ? object.close_empty : object.close, kClosed);
    return;
  }
  const Rule& rule = grammar_.rule(item.symbol);
  const u32 count = count_of(item);
  for (const Rule::Edge& edge : rule.edges(item.state)) {
    Item next{item.symbol, edge.target, item.frame, item.origin};
    const u32 count_after = edge.counted ? rule.one_more(count) : count;
    if (rule.is_counted() && rule.rest(edge.target, {count_after}) == kImpossible) continue;
    if (!rule.distinct) {
      next.frame = count_after;
      visit(edge.symbol, next, 0);
      continue;
    }
    if (edge.counted) next.state |= Item::kEndsDistinctItem;
    const bool is_at_risk = edge.counted || (count >= rule.capacity && !rule.is_final(edge.target));
    visit(edge.symbol, next, is_at_risk ? frame_keys_[item.frame][kExtra] : 0);
  }
}

bool Parser::can_end(const Item& item) const {
  return is_object(item) ? item.state == kClosed
                         : grammar_.rule(item.symbol).can_end(item.state, count_of(item));
}

bool Parser::only_ends(const Item& item) const {
  return !has_frame(item) && grammar_.rule(item.symbol).edges(item.state).empty() && can_end(item);
}

std::span<Parser::Wait> Parser::waits_for(SetId id, SymbolId symbol) {
  const std::span all(waits_.data() + sets_[id].first_wait, sets_[id].wait_count);
  return all.size() == 1 && all[0].symbol == symbol
             ? all
             : std::span<Wait>(std::ranges::equal_range(all, symbol, {}, &Wait::symbol));
}

u32 Parser::intern_frame() {
  const auto [id, is_new] = frame_keys_.intern(words_);
  if (!is_new) return id;
  Frame& frame = frames_.emplace_back();
  if (grammar_.kind(words_[kSymbol]) == Kind::kObject) {
    const ObjectShape& object = grammar_.object(words_[kSymbol]);
    frame.allowed = size32(allowed_);
    allowed_.resize(allowed_.size() + object.words());
    frame.choices = object.choose(progress(words_), &allowed_[frame.allowed]);
  }
  return id;
}

Item Parser::begin_item(SymbolId symbol, SetId origin) {
  Item item{symbol, 0, 0, origin};
  if (!has_frame(item)) return item;
  words_.assign(kSeen + (is_object(item) ? grammar_.object(symbol).words() : 0), 0);
  words_[kSymbol] = symbol;
  return {symbol, is_object(item) ? kUnopened : 0u, intern_frame(), origin};
}

SetId Parser::scan_anew(ExpectId id, u32 detail, Text& text) {
  const Expect expect = expects_[id];
  const bool is_listed_key = expect.kind == Expecting::kListedKey;
  if (is_listed_key) {
    if (const SetId* known = key_scans_.find(pack(id, detail))) return *known;
  }
  used_text_ = false;
  pending_.clear();
  if (!is_listed_key && expect.kind != Expecting::kUnlistedKey) {
    for (u32 i = 0; i < expect.item_count; ++i) arrive(scanned_[expect.first_item + i], text);
  } else if (const auto item = after_key(id, detail, text)) {
    pending_.add(*item);
  }
  const SetId next = complete(text);
  if (is_listed_key) {
    key_scans_.insert(pack(id, detail), next);
  } else if (!used_text_ || text.is_unknown()) {
    expects_[id].next = next;
    expects_[id].next_is_guessed = used_text_;
  }
  return next;
}

// Adds a value to the frame in `words_`. False if it is there already.
bool Parser::remember(std::optional<ValueId> value, Text& text) {
  used_text_ = true;
  (value ? text.remembered : text.guessed) = true;
  if (!value) {
    ++words_[kGuessed];
    return true;
  }
  if (values_.contains(ValueSetId{words_[kValues]}, *value)) return false;
  words_[kValues] = values_.add(ValueSetId{words_[kValues]}, *value);
  return true;
}

std::optional<Item> Parser::after_key(ExpectId id, u32 detail, Text& text) {
  const Item item = item_of(id);
  const ObjectShape& object = grammar_.object(item.symbol);
  // A new frame goes through every dependency.
  Meter::spend(object.dependency_count() / 16);
  const Words frame = frame_keys_[item.frame];
  words_.assign(frame.begin(), frame.end());
  words_[kCount] = object.one_more(words_[kCount]);
  const bool is_listed = expects_[id].kind == Expecting::kListedKey;
  const MemberId member = is_listed ? detail : expects_[id].member;
  if (is_listed || object.classes[member - object.listed_count()].needed)
    set_bit(&words_[kSeen], member);
  if (!is_listed) {
    used_text_ = true;
    ++words_[kExtra];
    std::optional<ValueId> value;
    if (detail >= text.known_from) {
      const std::string_view key = text.bytes.substr(detail);
      if (object.keys.contains(key)) return std::nullopt;
      words_[kLongest] = std::max(words_[kLongest], size32(key));
      Track::Node* end = nullptr;
      value = values_.intern(canonical_value(key, [&](std::string_view decoded) {
        if (text.tracked) end = &track_.add(decoded);
      }));
      if (end) end->key = *value;
    }
    if (!remember(value, text)) return std::nullopt;
  }
  return Item{item.symbol, member << kPhaseBits | kBeforeColon, intern_frame(), item.origin};
}

void Parser::arrive(Item item, Text& text) {
  if (item.state & Item::kEndsDistinctItem) {
    std::optional<ValueId> value;
    const std::size_t start = start_of_last_value(text.bytes);
    if (start != std::string_view::npos && start >= text.known_from) {
      value =
          values_.intern(canonical_value(text.bytes.substr(start), [&](std::string_view decoded) {
            if (text.tracked) track_.add(decoded);
          }));
    }
    const Words frame = frame_keys_[item.frame];
    words_.assign(frame.begin(), frame.end());
    ++words_[kCount];
    if (value) words_[kLongest] = std::max(words_[kLongest], size32(text.bytes.substr(start)));
    words_[kExtra] = value ? size32(text.bytes) : kRiskAtUnknownOffset;
    if (!remember(value, text)) {
      if (!grammar_.rule(item.symbol).holds_distinct) text.repeat = {start, words_[kCount]};
      return;
    }
    item.state &= ~Item::kEndsDistinctItem;
    item.frame = intern_frame();
  }
  pending_.add(item);
}

// Follows the pending items over empty symbols and out of the rules that they end.
SetId Parser::complete(Text& text) {
  kernel_.clear();
  bool accepting = false;
  for (std::size_t i = 0; i < pending_.items.size(); ++i) {
    const Item item = pending_.items[i];
    bool goes_on = is_object(item) && item.state == kBeforeKey;
    for_each_edge(item, [&](SymbolId symbol, const Item& next, u32) {
      goes_on |= symbol != grammar_.epsilon();
      if (grammar_.is_nullable(symbol))
        pending_.add({item.symbol, next.state & ~Item::kEndsDistinctItem, item.frame, item.origin});
    });
    if (goes_on) kernel_.push_back(item);
    if (!can_end(item)) continue;
    if (item.origin == kNoSet) {
      accepting = true;
      continue;
    }
    const std::span<Wait> waits = waits_for(item.origin, item.symbol);
    Meter::spend(3 * waits.size());
    for (const Wait& wait : waits) arrive(wait.next, text);
  }
  return intern_set(accepting);
}

SetId Parser::merge(SetId a, SetId b) {
  if (a == b || b == kNoSet) return a;
  if (a == kNoSet) return b;
  if (const SetId* known = merges_.find(pack(a, b))) return *known;
  const SetId merged = unite(std::array{a, b});
  merges_.insert(pack(a, b), merged);
  return merged;
}

// Pairs are remembered, but folding many would make a set for each.
SetId Parser::merge(std::span<const SetId> sets) {
  return sets.size() <= 2 ? merge(sets.front(), sets.back()) : unite(sets);
}

SetId Parser::unite(std::span<const SetId> sets) {
  kernel_.clear();
  bool accepting = false;
  for (const SetId id : sets) {
    if (id == kNoSet) continue;
    accepting |= sets_[id].accepting;
    for_each_kernel_item(set_keys_[id], [&](const Item& item) { kernel_.push_back(item); });
  }
  return intern_set(accepting);
}

SetId Parser::intern_set(bool accepting) {
  if (kernel_.empty() && !accepting) return kNoSet;
  if (kernel_.size() > 1) {
    std::ranges::sort(kernel_);
    kernel_.erase(std::unique(kernel_.begin(), kernel_.end()), kernel_.end());
  }
  words_.resize(1 + kItemWords * kernel_.size());
  words_[0] = accepting;
  if (!kernel_.empty()) std::memcpy(&words_[1], kernel_.data(), sizeof(Item) * kernel_.size());
  const auto [id, is_new] = set_keys_.intern(words_);
  if (is_new) {
    sets_.push_back({size32(waits_), 0, size32(expects_), 0, 0, accepting});
    expand(SetId{id});
  }
  // The charge is for memory too, since sets stay.
  Meter::spend(4 + 6 * kernel_.size() +
               (is_new ? 12 * (pending_.items.size() + terminals_.size()) : 0));
  return SetId{id};
}

// A call that ends its rule returns straight to that rule's caller, so right recursion does not
// unwind a longer chain at every step.
Item Parser::skip_tail_calls(Item next, SetId id) {
  while (next.origin != id && next.origin != kNoSet && only_ends(next)) {
    const std::span<Wait> callers = waits_for(next.origin, next.symbol);
    if (callers.size() != 1) break;
    next = callers[0].next;
  }
  return next;
}

// Predicts from the kernel, and sorts all edges into calls and terminals.
void Parser::expand(SetId id) {
  Set& set = sets_[id];
  pending_.clear();
  terminals_.clear();
  for (const Item& item : kernel_) pending_.add(item);
  // The kernel comes first, so the set's risk is whole before a predicted item inherits it.
  for (std::size_t i = 0; i < pending_.items.size(); ++i) {
    const Item item = pending_.items[i];
    const bool is_predicted = item.origin == id;
    u32 inherited_risk = 0;
    if (item.origin != kNoSet) {
      const Set& origin = sets_[item.origin];
      inherited_risk = origin.risk;
      set.in_distinct_array |= origin.in_distinct_array;
      set.has_guesses |= origin.has_guesses;
    }
    if (!is_predicted && has_frame(item)) {
      set.in_distinct_array |= !is_object(item);
      set.has_guesses |= frame_keys_[item.frame][kGuessed] != 0;
    }
    if (is_object(item) && item.state == kBeforeKey) expect_keys(id, item, inherited_risk);
    for_each_edge(item, [&](SymbolId symbol, const Item& next, u32 own_risk) {
      if (is_predicted && grammar_.is_nullable(symbol))
        pending_.add({item.symbol, next.state & ~Item::kEndsDistinctItem, item.frame, id});
      const u32 risk = std::max(own_risk, inherited_risk);
      const Kind kind = grammar_.kind(symbol);
      if (kind >= Kind::kRule) {
        set.risk = std::max(set.risk, risk);
        waits_.push_back({symbol, risk, skip_tail_calls(next, id)});
        pending_.add(begin_item(symbol, id));
      } else if (kind != Kind::kLiterals || grammar_.literals(symbol).size() > 0) {
        terminals_.push_back({symbol, risk, next});
      }
    });
  }

  set.wait_count = size32(waits_) - set.first_wait;
  if (set.wait_count > 1)
    std::ranges::sort(std::span(waits_).subspan(set.first_wait), {}, &Wait::symbol);
  if (terminals_.size() > 1) std::ranges::sort(terminals_, {}, &Wait::symbol);
  SymbolId previous = kNone;
  for (const Wait& terminal : terminals_) {
    if (terminal.symbol != std::exchange(previous, terminal.symbol)) {
      expects_.push_back({static_cast<Expecting>(grammar_.kind(terminal.symbol)), false,
                          terminal.symbol, id, size32(scanned_), 0, 0});
    }
    scanned_.push_back(terminal.next);
    ++expects_.back().item_count;
    expects_.back().risk = std::max(expects_.back().risk, terminal.risk);
  }
  set.expect_count = size32(expects_) - set.first_expect;
}

void Parser::expect_keys(SetId id, const Item& item, u32 risk) {
  const ObjectShape& object = grammar_.object(item.symbol);
  const u32* allowed = &allowed_[frames_[item.frame].allowed];
  const u32 listed = object.listed_count();
  const u32 in_last_word = allowed[listed / 32] & ((u32{1} << listed % 32) - 1);
  if (in_last_word ||
      std::any_of(allowed, allowed + listed / 32, [](u32 word) { return word != 0; })) {
    expects_.push_back({Expecting::kListedKey, false, item.symbol, id, size32(scanned_), 1, risk});
  }
  for (u32 i = 0; i < object.classes.size(); ++i) {
    if (!test_bit(allowed, listed + i)) continue;
    expects_.push_back({Expecting::kUnlistedKey, false, object.classes[i].key, id, size32(scanned_),
                        1, risk, listed + i});
  }
  scanned_.push_back(item);
}

}  // namespace mw
