#include "budget/planner.h"

#include <map>

namespace mw {
namespace {

constexpr std::size_t kLongestRespelledLiteral = 160;
constexpr u32 kRespelledBytes = 20;

}  // namespace

template <class Make>
const Planned& Planner::remember(const Key& key, Make make) {
  if (const auto known = known_.find(key); known != known_.end()) return known->second;
  Meter::spend(8);
  Planned best;
  make(best);
  return known_[key] = std::move(best);
}

void Planner::keep_better(Planned& best, Ending other) const {
  const TokenCount tokens = speller_.count(other.draft);
  if (Planned planned{std::move(other), tokens}; planned < best) best = std::move(planned);
}

Ending Planner::from(const Item& item) {
  return join(speller_, drafter_.rest(item), after_return({item.origin, item.symbol}));
}

const Planned& Planner::from(SetId set) {
  return remember(key_of(Question::kSet, set), [&](Planned& best) {
    if (set == kNoSet) return;
    if (parser_[set].accepting) return keep_better(best, {Draft::end()});
    // Planning makes sets, which moves the kernel.
    const std::span kernel = parser_.kernel(set);
    for (const Item& item : std::vector(kernel.begin(), kernel.end()))
      keep_better(best, from(item));
  });
}

const Planned& Planner::after(ExpectId id) {
  return remember(key_of(Question::kAfter, id), [&](Planned& best) {
    if (parser_[id].kind == Expecting::kUnlistedKey) {
      best = from(parser_.scan_without_text(id));
      if (!best.ending.unsure_bytes) best.ending.unsure_bytes = 0;
      return;
    }
    const std::span items = parser_.items_of(id);
    for (const Item& item : std::vector(items.begin(), items.end())) keep_better(best, from(item));
  });
}

const Planned& Planner::after_key(ExpectId id, MemberId member) {
  return remember(key_of(Question::kAfterKey, id, member), [&](Planned& best) {
    const Item item = parser_.item_of(id);
    if (const std::optional<Ending> rest = drafter_.rest_after_key(item, member)) {
      best.ending = join(speller_, *rest, after_return({item.origin, item.symbol}));
    } else {
      best = from(parser_.scan_without_text(id, member));
    }
  });
}

const Planned& Planner::from(const Thread& thread, TokenCount enough) {
  if (thread.lexeme) {
    const Cursor cursor = filler_.simplified(*thread.lexeme, thread.cursor);
    const Key key = key_of(Question::kLexeme, thread.expect, cursor.states(), cursor.bounds());
    return remember(key, [&](Planned& best) {
      for (const Draft& rest : filler_.endings(*thread.lexeme, cursor))
        keep_better(best, join(speller_, {rest}, after(thread.expect).ending));
    });
  }
  if (thread.is_scoped()) return from_scoped(thread, enough);
  const Planned* best = &from(kNoSet);
  const u32 end = thread.literal.end;
  for (u32 at = thread.literal.begin;
       best->tokens > enough && (at = scanner_.next_literal(thread.expect, at, end)) < end; ++at) {
    if (const Planned& other = from_literal(thread, at); other < *best) best = &other;
  }
  return *best;
}

const Planned& Planner::from_scoped(const Thread& thread, TokenCount enough) {
  const Key key = key_of(Question::kScoped, thread.expect, thread.literal.begin, enough);
  return remember(key, [&](Planned& best) {
    scanner_.reader(thread).for_each_ending(thread.literal.begin, [&](std::string_view text) {
      keep_better(best, join(speller_, {speller_.draft(text)}, after(thread.expect).ending));
      return best.tokens <= enough;
    });
  });
}

names::Scale Planner::scale(ExpectId id, TokenCount limit) {
  const auto alone = [this](std::string_view text) { return speller_.count(speller_.draft(text)); };
  const auto to_end = [this, id](std::string_view text) {
    return speller_.count(speller_.join(speller_.draft(text), after(id).ending.draft));
  };
  return {id, limit, alone, to_end};
}

const Planned& Planner::from_literal(const Thread& thread, u32 at) {
  const ExpectId id = thread.expect;
  return remember(key_of(Question::kLiteral, id, at, thread.literal.depth), [&](Planned& best) {
    const Literals& literals = scanner_.literals(id);
    const bool is_key = parser_[id].kind == Expecting::kListedKey;
    const Ending& ending = (is_key ? after_key(id, literals.index(at)) : after(id)).ending;
    keep_better(best,
                join(speller_, {rest_of_literal(literals[at], thread.literal.depth)}, ending));
  });
}

Draft Planner::rest_of_literal(std::string_view literal, u32 depth) {
  if (literal.size() - depth <= kLongestRespelledLiteral)
    return speller_.draft(literal.substr(depth));
  Spelled& whole = long_literals_[literal.data()];
  if (whole.offsets.empty()) {
    whole.draft = speller_.draft(literal);
    whole.offsets = {size32(whole.draft.head)};
    for (Plan rest = whole.draft.middle; rest && rest.size() > 0; rest = rest.without_first())
      whole.offsets.push_back(whole.offsets.back() +
                              size32(speller_.vocabulary.bytes(rest.front())));
  }
  const auto cut = std::ranges::lower_bound(whole.offsets, depth + kRespelledBytes);
  if (cut == whole.offsets.end()) return speller_.draft(literal.substr(depth));
  return {std::string(literal.substr(depth, *cut - depth)),
          whole.draft.middle.without_first(cut - whole.offsets.begin()), whole.draft.tail,
          literal.size() - depth};
}

const Ending* Planner::known_return(Callee callee) const {
  static const Ending end{Draft::end()};
  if (callee.first == kNoSet) return &end;
  const auto known = known_.find(key_of(Question::kReturn, callee.first, callee.second));
  return known == known_.end() ? nullptr : &known->second.ending;
}

// From the end of a callee to the end of the text. Its callers go first, without recursion.
const Ending& Planner::after_return(Callee callee) {
  for (std::vector<Callee> missing; !known_return(callee);) {
    if (missing.empty()) missing.push_back(callee);
    if (known_return(missing.back())) {
      missing.pop_back();
    } else {
      plan_return(missing.back(), missing);
    }
  }
  return *known_return(callee);
}

// Calls within one set can go round in circles, so they are followed cheapest first. Adds to
// `missing` the callees of earlier sets that it needs, and then plans nothing.
void Planner::plan_return(Callee callee, std::vector<Callee>& missing) {
  const SetId set = callee.first;
  const auto callers_of = [&](SymbolId symbol) {
    std::vector<Item> callers;
    for (const Call& call : parser_.calls(set, symbol)) callers.push_back(call.next);
    Meter::spend(1 + callers.size());
    return callers;
  };

  const std::size_t asked = missing.size();
  FlatMap<u64, bool> met;
  for (std::vector pending{callee.second}; !pending.empty();) {
    const SymbolId symbol = pending.back();
    pending.pop_back();
    if (!met.insert(symbol, true).second) continue;
    for (const Item& caller : callers_of(symbol)) {
      if (caller.origin == set) {
        pending.push_back(caller.symbol);
      } else if (!known_return({caller.origin, caller.symbol})) {
        missing.emplace_back(caller.origin, caller.symbol);
      }
    }
  }
  if (missing.size() > asked) return;

  Planned best;
  met.clear();
  std::map<std::tuple<TokenCount, Cost, SymbolId>, Ending> queue{
      {{0, 0, callee.second}, {Draft::empty()}}};
  while (!queue.empty()) {
    const auto next = queue.extract(queue.begin());
    const SymbolId symbol = std::get<SymbolId>(next.key());
    if (!met.insert(symbol, true).second) continue;
    for (const Item& caller : callers_of(symbol)) {
      Ending so_far = join(speller_, next.mapped(), drafter_.rest(caller));
      if (caller.origin != set) {
        keep_better(best, join(speller_, so_far, *known_return({caller.origin, caller.symbol})));
      } else if (so_far.draft && !met.find(caller.symbol)) {
        const std::tuple key{speller_.count(so_far.draft), so_far.draft.bytes, caller.symbol};
        queue.emplace(key, std::move(so_far));
      }
    }
  }
  known_[key_of(Question::kReturn, set, callee.second)] = std::move(best);
}

}  // namespace mw
