// Makes different readings of a text meet again.
//
// All that an item needs of the set where it began is the calls that wait for its symbol. Those
// calls alone are its context: a set with no items, named by its contents like any other. A call
// that ends its rule stands for that rule's own callers. So `--x` read as one operator or as two
// leads to the same set, and so does a sentence wherever it began.
//
// Rules that call each other before any text (left recursion) share one context, which refers to
// itself. All other references lead to older sets.
#include "parser/parser.h"

namespace mw {
namespace {

// In a context's key.
constexpr u32 kContextTag = 2;
constexpr SetId kItself{kNone - 1};

}  // namespace

// Finds the groups of left-recursive symbols by a path-based search, callers first. A symbol is
// named by the number of its first call.
SetId Parser::context_of(SetId id, SymbolId symbol) {
  const auto first_call = [&](SymbolId one) { return number_of(calls(id, one).front()); };
  const u32 wanted = first_call(symbol);
  if (calls_[wanted].context != kNoSet) return calls_[wanted].context;

  auto& [path, open, group_starts] = context_search_;
  path.clear();
  open.clear();
  group_starts.clear();
  const auto enter = [&](u32 first) {
    calls_[first].open_at = size32(open);
    group_starts.push_back(size32(open));
    open.push_back(first);
    path.emplace_back(first, first);
  };
  const u32 end = sets_[id].first_call + sets_[id].call_count;
  for (enter(wanted); !path.empty();) {
    const u32 first = path.back().first;
    const u32 at = path.back().second++;
    if (at < end && calls_[at].symbol == calls_[first].symbol) {
      if (calls_[at].next.origin != id) continue;
      const u32 caller = first_call(calls_[at].next.symbol);
      if (calls_[caller].context != kNoSet) continue;
      // A search that a limit cut short leaves its marks behind.
      const u32 open_at = calls_[caller].open_at;
      if (open_at >= open.size() || open[open_at] != caller) {
        enter(caller);
      } else {
        while (group_starts.back() > open_at) group_starts.pop_back();
      }
      continue;
    }
    path.pop_back();
    const u32 start = group_starts.back();
    if (open[start] != first) continue;
    const Words group = Words(open).subspan(start);
    const SetId context = intern_context(id, group);
    for (const u32 member : group) calls_[member].context = context;
    open.resize(start);
    group_starts.pop_back();
  }
  return calls_[wanted].context;
}

// A context covers another only if it has all of its lengths, which mostly saves comparing them.
u64 Parser::sketch_lengths(const Item& next) const {
  if (next.origin == kItself) return ~u64{0};
  const u64 outer = is_context(next.origin) ? sets_[next.origin].sketch : 1;
  if (is_object(next) || grammar_.rule(next.symbol).is_counted()) return outer;
  return std::rotl(outer, static_cast<int>(grammar_.rule(next.symbol).rest(next.state, {}) % 64));
}

// Every caller outside the group has its context already.
SetId Parser::intern_context(SetId id, Words group) {
  std::vector<Call>& kept = context_calls_;
  kept.clear();
  for (const u32 first : group) {
    const SymbolId symbol = calls_[first].symbol;
    for (const Call& call : calls(id, symbol)) {
      Item next = call.next;
      if (next.origin == id) {
        const SetId outer = calls(id, next.symbol).front().context;
        next.origin = outer == kNoSet ? kItself : outer;
      }
      if (!is_context(next.origin) || !only_ends(next)) {
        kept.push_back({symbol, call.item_offset, next});
        continue;
      }
      for (const Call& outer : calls(next.origin, next.symbol))
        kept.push_back({symbol, outer.item_offset, outer.next});
    }
  }
  Meter::spend(8 + 6 * kept.size());
  drop_covered(kept);

  std::vector<u32>& key = context_key_;
  key.assign({kContextTag});
  for (const auto& [symbol, item_offset, next, context, open_at] : kept)
    key.insert(key.end(), {symbol, item_offset, next.symbol, next.state, next.frame, next.origin});
  const auto [number, is_new] = intern_key(key);
  const SetId context{number};
  if (!is_new) return context;
  sets_.push_back({size32(calls_), size32(kept), size32(expects_), 0, false, Role::kContext});
  for (Call& call : kept) {
    sets_.back().sketch |= sketch_lengths(call.next);
    if (call.next.origin == kItself) call.next.origin = context;
    calls_.push_back(call);
  }
  return context;
}

}  // namespace mw
