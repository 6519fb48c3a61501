#include "parser/parser.h"

#include <cstring>

namespace mw {
namespace {

constexpr std::size_t kItemWords = sizeof(Item) / sizeof(u32);
constexpr std::size_t kMostItemsSearched = 12;
constexpr std::size_t kSetsBetweenChecks = 16;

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
  calls_.reserve(32);
  expects_.reserve(96);
  scanned_.reserve(96);
  frames_.reserve(16);
  pending_.items.reserve(16);
  pending_.add({grammar.root(), 0, 0, kNoSet});
  Text text = Text::unknown();
  complete(text);
}

// `visit` gets the symbol, the item after it, and the item offset that this edge adds.
template <class Visit>
void Parser::for_each_edge(const Item& item, Visit visit) {
  if (is_object(item)) {
    const ObjectShape& object = grammar_.object(item.symbol);
    const auto [can_close, can_go_on] = choices(item);
    const auto edge = [&](SymbolId symbol, Phase phase, MemberId member = 0) {
      visit(symbol, Item{item.symbol, Item::object_state(phase, member), item.frame, item.origin},
            0);
    };
    using enum Phase;
    const Phase phase = item.phase();
    if (phase == kUnopened) edge(object.open, kOpened);
    if (phase == kBeforeColon) edge(object.colon, kBeforeValue, item.member());
    if (phase == kBeforeValue && object.has_cases(item.member())) {
      for (auto [at, end] = object.cases_of(item.member()); at < end; ++at) {
        if (test_bit(allowed_members(item), at)) edge(object.value(at), kAfterCase, at);
      }
    } else if (phase == kBeforeValue) {
      edge(object.value(item.member()), kAfterValue);
    }
    if (phase != kOpened && phase != kAfterValue) return;
    if (can_go_on) edge(phase == kOpened ? object.first : object.comma, kBeforeKey);
    if (can_close) edge(phase == kOpened ? object.close_empty : object.close, kClosed);
    return;
  }
  const Rule& rule = grammar_.rule(item.symbol);
  const u32 count = count_of(item);
  for (const Rule::Edge& edge : rule.edges(item.state)) {
    Item next{item.symbol, edge.target, item.frame, item.origin};
    const u32 count_after = edge.counted ? rule.one_more(count) : count;
    if (rule.is_counted() && rule.rest(edge.target, {count_after}) == kImpossible) continue;
    if (!rule.remembers_items()) {
      next.frame = count_after;
      visit(edge.symbol, next, 0);
      continue;
    }
    if (edge.counted) next.state |= Item::kEndsDistinctItem;
    if (rule.needs_repeat) {
      // An item that was guessed may have been the repeat, so masks must check what closes then.
      const bool closes_early = rule.is_final(edge.target) && !frame(item).has_repeat;
      if (!closes_early || frame(item).seen.guessed != 0)
        visit(edge.symbol, next, closes_early ? kUnknownOffset : 0);
      continue;
    }
    const bool may_repeat =
        edge.counted || (count >= rule.distinct->capacity && !rule.is_final(edge.target));
    visit(edge.symbol, next, may_repeat ? frame(item).item_offset : 0);
  }
}

bool Parser::can_end(const Item& item) const {
  return is_object(item) ? item.phase() == Phase::kClosed
                         : grammar_.rule(item.symbol).can_end(item.state, count_of(item));
}

bool Parser::only_ends(const Item& item) const {
  return !has_frame(item) && grammar_.rule(item.symbol).edges(item.state).empty() && can_end(item);
}

std::span<const Call> Parser::calls(SetId id, SymbolId symbol) const {
  const std::span all = calls(id);
  return all.size() == 1 && all[0].symbol == symbol
             ? all
             : std::span<const Call>(std::ranges::equal_range(all, symbol, {}, &Call::symbol));
}

// `words_` has room for the frame, and then an object's bits.
u32 Parser::intern_frame(const Frame& frame) {
  std::memcpy(words_.data(), &frame, sizeof frame);
  const auto [id, is_new] = frame_keys_.intern(words_);
  if (!is_new) return id;
  StoredFrame& stored = frames_.emplace_back(StoredFrame{frame});
  if (grammar_.kind(frame.symbol) == Kind::kObject) {
    const ObjectShape& object = grammar_.object(frame.symbol);
    stored.allowed = size32(allowed_);
    allowed_.resize(allowed_.size() + object.words());
    stored.choices = object.choose(progress(frame, words_), &allowed_[stored.allowed]);
  }
  return id;
}

Item Parser::begin_item(SymbolId symbol, SetId origin) {
  Item item{symbol, 0, 0, origin};
  if (!has_frame(item)) return item;
  words_.assign(kFrameWords + (is_object(item) ? grammar_.object(symbol).words() : 0), 0);
  return {symbol, is_object(item) ? Item::object_state(Phase::kUnopened) : 0,
          intern_frame({symbol}), origin};
}

SetId Parser::set_of(Item item) {
  item.origin = kNoSet;
  Text text = Text::unknown();
  pending_.clear();
  arrive(item, text);
  return complete(text);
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
  } else if (!used_text_ || !text.is_known) {
    expects_[id].next = next;
    expects_[id].next_is_guessed = used_text_;
  }
  return next;
}

std::optional<Item> Parser::after_key(ExpectId id, u32 detail, Text& text) {
  const Item item = item_of(id);
  const ObjectShape& object = grammar_.object(item.symbol);
  // A new frame goes through every dependency.
  Meter::spend(object.dependency_count() / 16);
  const Words key = frame_keys_[item.frame];
  words_.assign(key.begin(), key.end());
  Frame next = frame(item);
  next.count = object.one_more(next.count);
  const bool is_listed = expects_[id].kind == Expecting::kListedKey;
  const MemberId member = is_listed ? detail : expects_[id].member;
  if (is_listed || object.classes[member - object.listed_count()].needed)
    set_bit(&words_[kFrameWords], member);
  if (!is_listed) {
    used_text_ = true;
    ++next.unlisted_keys;
    const bool is_a_listed_one = text.is_known && object.keys.contains(text.bytes.substr(detail));
    if (!memory_.add_key(next.seen, detail, is_a_listed_one, text)) return std::nullopt;
  }
  return Item{item.symbol, Item::object_state(Phase::kBeforeColon, member), intern_frame(next),
              item.origin};
}

Item Parser::after_item_that_may_repeat(const Item& item, Text& text) {
  Frame next = frame(item);
  next.count = grammar_.rule(item.symbol).one_more(next.count);
  used_text_ |= !next.has_repeat;
  if (std::size_t start = 0; !next.has_repeat && !memory_.add_item(next.seen, start, text))
    next = {.symbol = item.symbol, .count = next.count, .has_repeat = true};
  words_.resize(kFrameWords);
  return {item.symbol, item.state & ~Item::kEndsDistinctItem, intern_frame(next), item.origin};
}

void Parser::arrive(Item item, Text& text) {
  if (item.phase() == Phase::kAfterCase && is_object(item)) {
    item = after_case(item);
  } else if (item.state & Item::kEndsDistinctItem && grammar_.rule(item.symbol).needs_repeat) {
    item = after_item_that_may_repeat(item, text);
  } else if (item.state & Item::kEndsDistinctItem) {
    used_text_ = true;
    Frame next = frame(item);
    ++next.count;
    std::size_t start = 0;
    if (!memory_.add_item(next.seen, start, text)) {
      if (!grammar_.rule(item.symbol).distinct->holds_distinct) text.repeat = {start, next.count};
      return;
    }
    next.item_offset = start == std::string_view::npos ? kUnknownOffset : size32(text.bytes);
    words_.resize(kFrameWords);
    item.state &= ~Item::kEndsDistinctItem;
    item.frame = intern_frame(next);
  }
  pending_.add(item);
}

// Follows the pending items over empty symbols and out of the rules that they end.
SetId Parser::complete(Text& text) {
  kernel_.clear();
  bool accepting = false;
  for (std::size_t i = 0; i < pending_.items.size(); ++i) {
    const Item item = pending_.items[i];
    bool goes_on = is_object(item) && item.phase() == Phase::kBeforeKey;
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
    const std::span callers = calls(item.origin, item.symbol);
    Meter::spend(3 * callers.size());
    for (const Call& caller : callers) arrive(caller.next, text);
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
    kernel_.insert(kernel_.end(), kernel(id).begin(), kernel(id).end());
  }
  return intern_set(accepting);
}

SetId Parser::intern_set(bool accepting) {
  if (kernel_.empty() && !accepting) return kNoSet;
  for (Item& item : kernel_) {
    if (item.origin != kNoSet && sets_[item.origin].role == Role::kHasContexts)
      item.origin = context_of(item.origin, item.symbol);
  }
  if (kernel_.size() > 1) {
    if (grammar_.has_conditions()) join_cases(kernel_);
    drop_covered(kernel_);
  }
  words_.resize(1 + kItemWords * kernel_.size());
  words_[0] = accepting;
  if (!kernel_.empty()) std::memcpy(&words_[1], kernel_.data(), sizeof(Item) * kernel_.size());
  const auto [id, is_new] = intern_key(words_);
  if (is_new) {
    sets_.push_back({size32(calls_), 0, size32(expects_), 0, accepting});
    expand(SetId{id});
  }
  // The charge is for memory too, since sets stay.
  Meter::spend(4 + 6 * kernel_.size() +
               (is_new ? 12 * (pending_.items.size() + terminals_.size()) : 0));
  return SetId{id};
}

std::pair<u32, bool> Parser::intern_key(Words key) {
  if (sets_.size() % kSetsBetweenChecks == 0) check_memory(0);
  return set_keys_.intern(key);
}

void Parser::check_memory(std::size_t more) {
  bytes_ = set_keys_.bytes() + bytes_of(sets_) + bytes_of(calls_) + bytes_of(expects_) +
           bytes_of(scanned_) + key_scans_.bytes() + merges_.bytes() + covers_.bytes() +
           frame_keys_.bytes() + bytes_of(frames_) + bytes_of(allowed_) + memory_.bytes() +
           bytes_of_names_;
  if (bytes_ + more > static_cast<u64>(grammar_.limits().matcher_bytes))
    throw LimitExceeded("matcher_bytes", "a matcher needs too much memory for this text");
}

// A call that ends its rule returns straight to that rule's caller, so right recursion does not
// unwind a longer chain at every step.
Item Parser::skip_tail_calls(Item next, SetId id) {
  while (next.origin != id && next.origin != kNoSet && only_ends(next)) {
    const std::span callers = calls(next.origin, next.symbol);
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
  // The kernel comes first, so the set's item offset is whole before a predicted item inherits it.
  for (std::size_t i = 0; i < pending_.items.size(); ++i) {
    const Item item = pending_.items[i];
    const bool is_predicted = item.origin == id;
    const Exposure outer = item.origin == kNoSet ? Exposure{} : sets_[item.origin].exposure;
    const u32 inherited_offset = outer.item_offset;
    if (!is_predicted) {
      const bool is_framed = has_frame(item);
      set.exposure.add(outer, is_framed && !is_object(item),
                       is_framed && frame(item).seen.guessed != 0);
    }
    if (is_object(item) && item.phase() == Phase::kBeforeKey)
      expect_keys(id, item, inherited_offset);
    for_each_edge(item, [&](SymbolId symbol, const Item& next, u32 own_offset) {
      if (is_predicted && grammar_.is_nullable(symbol))
        pending_.add({item.symbol, next.state & ~Item::kEndsDistinctItem, item.frame, id});
      const u32 item_offset = std::max(own_offset, inherited_offset);
      const Kind kind = grammar_.kind(symbol);
      if (kind >= Kind::kRule) {
        set.exposure.item_offset = std::max(set.exposure.item_offset, item_offset);
        set.exposure.calls_item |= (next.state & Item::kEndsDistinctItem) != 0;
        calls_.push_back({symbol, item_offset, skip_tail_calls(next, id)});
        pending_.add(begin_item(symbol, id));
      } else if (kind != Kind::kLiterals || grammar_.literals(symbol).size() > 0) {
        terminals_.push_back({symbol, item_offset, next});
      }
    });
  }

  if (set.exposure != Exposure{} || (kernel_.size() == 1 && is_object(kernel_[0])))
    set.role = Role::kOrigin;
  set.call_count = size32(calls_) - set.first_call;
  if (set.call_count > 1)
    std::ranges::sort(std::span(calls_).subspan(set.first_call), {}, &Call::symbol);
  if (terminals_.size() > 1) std::ranges::sort(terminals_, {}, &Call::symbol);
  SymbolId previous = kNoSymbol;
  for (const Call& terminal : terminals_) {
    if (terminal.symbol != std::exchange(previous, terminal.symbol)) {
      expects_.push_back({static_cast<Expecting>(grammar_.kind(terminal.symbol)), false,
                          terminal.symbol, id, size32(scanned_), 0, 0});
    }
    scanned_.push_back(terminal.next);
    ++expects_.back().item_count;
    expects_.back().item_offset = std::max(expects_.back().item_offset, terminal.item_offset);
  }
  set.expect_count = size32(expects_) - set.first_expect;
  for_each_expect(id,
                  [&](ExpectId one) { set.sketch |= grammar_.first_bytes(expects_[one].symbol); });
}

void Parser::expect_keys(SetId id, const Item& item, u32 item_offset) {
  const ObjectShape& object = grammar_.object(item.symbol);
  const u32* allowed = allowed_members(item);
  const u32 listed = object.listed_count();
  const u32 in_last_word = allowed[listed / 32] & ((u32{1} << listed % 32) - 1);
  if (in_last_word ||
      std::any_of(allowed, allowed + listed / 32, [](u32 word) { return word != 0; })) {
    expects_.push_back(
        {Expecting::kListedKey, false, item.symbol, id, size32(scanned_), 1, item_offset});
  }
  for (u32 i = 0; i < object.classes.size(); ++i) {
    if (!test_bit(allowed, listed + i)) continue;
    expects_.push_back({Expecting::kUnlistedKey, false, object.classes[i].key, id, size32(scanned_),
                        1, item_offset, listed + i});
  }
  scanned_.push_back(item);
}

}  // namespace mw
