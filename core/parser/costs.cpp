// Upper bounds on the bytes that finish the text from a set. Always taking the cheapest way on
// achieves them. They are worked out only when a budget or a search asks.
#include "parser/parser.h"

namespace mw {
namespace {

Cost less(Cost total, Cost part) { return total < kHuge && part <= total ? total - part : total; }

}  // namespace

const Remainder& Parser::remainder(const Item& item) {
  Frame& frame = frames_[item.frame];
  if (!frame.remainder) {
    frame.remainder = grammar_.object(item.symbol)
                          .remainder(progress(frame_keys_[item.frame]), &allowed_[frame.allowed]);
  }
  return *frame.remainder;
}

// To the end of the item's own rule.
Cost Parser::rest(const Item& item) {
  if (!is_object(item)) {
    const Rule& rule = grammar_.rule(item.symbol);
    if (!rule.distinct) return rule.rest(item.state, {item.frame});
    const Words frame = frame_keys_[item.frame];
    const Earlier earlier{frame[kCount], frame[kLongest], frame[kGuessed]};
    if (!(item.state & Item::kEndsDistinctItem)) return rule.rest(item.state, earlier);
    return plus(rule.detours(earlier, 1),
                rule.rest(item.state & ~Item::kEndsDistinctItem,
                          {earlier.count + 1, earlier.longest, earlier.unknown + 1}));
  }
  const auto phase = static_cast<Phase>(item.state & ((1 << kPhaseBits) - 1));
  if (phase == kClosed) return 0;
  const ObjectShape& object = grammar_.object(item.symbol);
  const auto cost = [&](SymbolId symbol) { return grammar_.cost(symbol); };
  if (phase == kOpened && frames_[item.frame].choices.can_close) return cost(object.close_empty);
  const Remainder& members = remainder(item);
  if (phase <= kBeforeKey) {
    return plus(phase == kOpened ? cost(object.first) : 0,
                less(members.with_member, cost(object.comma)), cost(object.close));
  }
  const Cost value = phase == kAfterValue ? 0 : cost(object.value(item.state >> kPhaseBits));
  return plus(phase == kBeforeColon ? cost(object.colon) : 0, value, members.to_close,
              cost(object.close));
}

// To the end of the text. The waits of the item's origin must have been priced.
Cost Parser::cost_from(const Item& item) {
  Cost beyond = item.origin == kNoSet ? 0 : kImpossible;
  if (item.origin != kNoSet) {
    const std::span<Wait> callers = waits_for(item.origin, item.symbol);
    Meter::spend(1 + callers.size() / 16);
    for (const Wait& wait : callers) beyond = std::min(beyond, wait.cost);
  }
  return plus(rest(item), beyond);
}

// Calls made inside one set depend on each other. Passes take turns in direction, so that a chain
// of calls settles at once whichever way its symbols are numbered.
void Parser::settle_prices(std::span<Wait> waits) {
  try {
    for (bool changed = true, backwards = false; std::exchange(changed, false);
         backwards = !backwards) {
      for (std::size_t i = 0; i < waits.size(); ++i) {
        Wait& wait = waits[backwards ? waits.size() - 1 - i : i];
        const Cost cost = cost_from(wait.next);
        changed |= cost < wait.cost && waits.size() > 1;
        wait.cost = std::min(wait.cost, cost);
      }
    }
  } catch (...) {
    // A set that is half priced would pass for a priced one.
    for (Wait& wait : waits) wait.cost = kImpossible;
    throw;
  }
}

void Parser::price_waits(SetId id) {
  const auto waits_of = [&](SetId set) {
    return std::span(waits_.data() + sets_[set].first_wait, sets_[set].wait_count);
  };
  const auto is_priced = [&](SetId set) {
    return set == kNoSet || sets_[set].wait_count == 0 || waits_of(set)[0].cost != kImpossible;
  };
  if (is_priced(id)) return;
  for (unpriced_.assign({id}); !unpriced_.empty();) {
    const SetId set = unpriced_.back();
    const std::size_t depth = unpriced_.size();
    for (const Wait& wait : waits_of(set)) {
      if (wait.next.origin != set && !is_priced(wait.next.origin))
        unpriced_.push_back(wait.next.origin);
    }
    if (unpriced_.size() > depth) continue;
    unpriced_.pop_back();
    if (!is_priced(set)) settle_prices(waits_of(set));
  }
}

Cost Parser::find_cost_after(ExpectId id) {
  const Expect expect = expects_[id];
  Cost after = kImpossible;
  for (u32 i = 0; i < expect.item_count; ++i) {
    Item item = scanned_[expect.first_item + i];
    price_waits(item.origin);
    Cost member = 0;
    if (expect.kind >= Expecting::kListedKey) {
      const ObjectShape& object = object_of(id);
      member =
          expect.kind == Expecting::kListedKey
              ? object.dearest_listed()
              : object.member_cost(expect.member, progress(frame_keys_[item.frame]).in_the_way);
      item.state = kAfterValue;
    }
    after = std::min(after, plus(member, cost_from(item)));
  }
  return expects_[id].after = after;
}

Cost Parser::cost_through(ExpectId id) {
  const Expect expect = expects_[id];
  if (expect.kind < Expecting::kListedKey) {
    // The empty text is not taken through the terminal; the set has a way round it.
    return plus(std::max<Cost>(grammar_.cost(expect.symbol), 1), cost_after(id));
  }
  const MemberId best = best_member(id);
  const bool has_best = expect.kind == Expecting::kListedKey ? best < object_of(id).listed_count()
                                                             : best == expect.member;
  if (!has_best) return plus(cost_after(id), 1);
  price_waits(item_of(id).origin);
  return cost_from(item_of(id));
}

Cost Parser::cost(SetId id) {
  if (sets_[id].accepting) return 0;
  if (sets_[id].cost == kImpossible) {
    Cost least = kImpossible;
    for_each_expect(id, [&](ExpectId expect) { least = std::min(least, cost_through(expect)); });
    sets_[id].cost = least;
  }
  return sets_[id].cost;
}

}  // namespace mw
