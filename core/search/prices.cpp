#include "search/prices.h"

namespace mw {
namespace {

Cost less(Cost total, Cost part) { return total < kHuge && part <= total ? total - part : total; }

}  // namespace

const Remainder& Prices::remainder(const Item& item) {
  if (item.frame >= remainders_.size()) remainders_.resize(2 * std::size_t{item.frame} + 16);
  std::optional<Remainder>& known = remainders_[item.frame];
  if (!known) {
    known = grammar_.object(item.symbol)
                .remainder(parser_.progress(item), parser_.allowed_members(item));
  }
  return *known;
}

// To the end of the item's own rule.
Cost Prices::rest(const Item& item) {
  if (!parser_.is_object(item)) {
    const Rule& rule = grammar_.rule(item.symbol);
    if (rule.needs_repeat) return rest_with_repeat(item);
    if (!rule.distinct) return rule.rest(item.state, {item.frame});
    const Frame& frame = parser_.frame(item);
    const Earlier earlier{frame.count, frame.seen.longest, frame.seen.guessed};
    if (!(item.state & Item::kEndsDistinctItem)) return rule.rest(item.state, earlier);
    return plus(rule.distinct->detours(earlier, 1),
                rule.rest(item.state & ~Item::kEndsDistinctItem,
                          {earlier.count + 1, earlier.longest, earlier.unknown + 1}));
  }
  using enum Phase;
  const Phase phase = item.phase();
  if (phase == kClosed) return 0;
  const ObjectShape& object = grammar_.object(item.symbol);
  const auto cost = [&](SymbolId symbol) { return grammar_.cost(symbol); };
  if (phase == kOpened && parser_.choices(item).can_close) return cost(object.close_empty);
  if (phase <= kBeforeKey) {
    return plus(phase == kOpened ? cost(object.first) : 0,
                less(remainder(item).with_member, cost(object.comma)), cost(object.close));
  }
  const Cost members = phase == kAfterValue  ? remainder(item).to_close
                       : phase == kAfterCase ? members_after_case(item, item.member())
                                             : value_and_members(item);
  return plus(phase == kBeforeColon ? cost(object.colon) : 0, members, cost(object.close));
}

// The cheapest way to repeat is the cheapest item twice. To close after a mere guess is made dearer
// than that, so that no search relies on the guess.
Cost Prices::rest_with_repeat(const Item& item) const {
  const Rule& rule = grammar_.rule(item.symbol);
  const Frame& frame = parser_.frame(item);
  const u32 state = item.state & ~Item::kEndsDistinctItem;
  const u32 repeats = frame.has_repeat ? 0 : rule.is_final(state) ? 2 : 1;
  return plus(rule.rest(state, {frame.count + (state != item.state)}),
              times(repeats, rule.repeat_cost()));
}

// Of an object whose key has come.
Cost Prices::value_and_members(const Item& item) {
  const ObjectShape& object = grammar_.object(item.symbol);
  if (!object.has_cases(item.member()))
    return plus(grammar_.cost(object.value(item.member())), remainder(item).to_close);
  Cost least = kImpossible;
  for (auto [at, end] = object.cases_of(item.member()); at < end; ++at)
    least = std::min(least, plus(grammar_.cost(object.value(at)), members_after_case(item, at)));
  return least;
}

Cost Prices::members_after_case(const Item& item, MemberId member) {
  if (!after_cases_.find(pack(item.frame, member))) {
    const ObjectShape& object = grammar_.object(item.symbol);
    const MemberId key = object.key_of_case(member);
    MemberId at = object.cases_of(key).first;
    for (const Cost cost : object.remainders_by_case(parser_.progress(item), key))
      after_cases_.insert(pack(item.frame, at++), cost);
  }
  return *after_cases_.find(pack(item.frame, member));
}

// To the end of the text. The calls of the item's origin must have been priced.
Cost Prices::cost_of_return(const Item& item) {
  Cost beyond = item.origin == kNoSet ? 0 : kImpossible;
  if (item.origin != kNoSet) {
    const std::span callers = parser_.calls(item.origin, item.symbol);
    Meter::spend(1 + callers.size() / 16);
    for (const Call& call : callers) beyond = std::min(beyond, of_calls_[parser_.number_of(call)]);
  }
  return beyond;
}

// Calls made inside one set depend on each other. Passes take turns in direction, so that a chain
// of calls settles at once whichever way its symbols are numbered.
void Prices::settle(std::span<const Call> calls) {
  try {
    for (bool changed = true, backwards = false; std::exchange(changed, false);
         backwards = !backwards) {
      for (std::size_t i = 0; i < calls.size(); ++i) {
        const Call& call = calls[backwards ? calls.size() - 1 - i : i];
        const Cost cost = cost_from(call.next);
        if (cost >= of_calls_[parser_.number_of(call)]) continue;
        of_calls_.set(parser_.number_of(call), cost);
        changed = calls.size() > 1;
      }
    }
  } catch (...) {
    // A set that is half priced would pass for a priced one.
    for (const Call& call : calls) of_calls_.set(parser_.number_of(call), kImpossible);
    throw;
  }
}

void Prices::price_calls(SetId id) {
  const auto is_priced = [&](SetId set) {
    return set == kNoSet || parser_[set].call_count == 0 ||
           of_calls_[parser_[set].first_call] != kImpossible;
  };
  if (is_priced(id)) return;
  for (unpriced_.assign({id}); !unpriced_.empty();) {
    const SetId set = unpriced_.back();
    const std::size_t depth = unpriced_.size();
    for (const Call& call : parser_.calls(set)) {
      if (call.next.origin != set && !is_priced(call.next.origin))
        unpriced_.push_back(call.next.origin);
    }
    if (unpriced_.size() > depth) continue;
    unpriced_.pop_back();
    if (!is_priced(set)) settle(parser_.calls(set));
  }
}

Cost Prices::find_cost_after(ExpectId id) {
  const Expect& expect = parser_[id];
  Cost after = kImpossible;
  for (Item item : parser_.items_of(id)) {
    price_calls(item.origin);
    Cost member = 0;
    if (expect.kind >= Expecting::kListedKey) {
      const ObjectShape& object = parser_.object_of(id);
      if (expect.kind == Expecting::kUnlistedKey) {
        member = plus(object.member_cost(expect.member, parser_.progress(item).in_the_way),
                      remainder(item).unlisted_surcharge);
      } else {
        member =
            object.has_conditions() ? remainder(item).listed_surcharge : object.dearest_listed();
      }
      item.state = Item::object_state(Phase::kAfterValue);
    }
    after = std::min(after, plus(member, cost_from(item)));
  }
  return after_.set(id, after);
}

Cost Prices::cost_through(ExpectId id) {
  const Expect& expect = parser_[id];
  if (expect.kind < Expecting::kListedKey) {
    // The empty text is not taken through the terminal; the set has a way round it.
    return plus(std::max<Cost>(grammar_.cost(expect.symbol), 1), cost_after(id));
  }
  const Item& item = parser_.item_of(id);
  const MemberId best = remainder(item).best;
  const bool has_best = expect.kind == Expecting::kListedKey
                            ? best < parser_.object_of(id).listed_count()
                            : best == expect.member;
  if (!has_best) return plus(cost_after(id), 1);
  price_calls(item.origin);
  return cost_from(item);
}

Cost Prices::cost(SetId id) {
  if (parser_[id].accepting) return 0;
  if (of_sets_[id] != kImpossible) return of_sets_[id];
  Cost least = kImpossible;
  parser_.for_each_expect(id, [&](ExpectId one) { least = std::min(least, cost_through(one)); });
  return of_sets_.set(id, least);
}

Cost Prices::cost(const Thread& thread) {
  if (thread.is_scoped()) {
    const Cost inside = scanner_.reader(thread).ending(thread.literal.begin).size();
    return plus(inside, cost_after(thread.expect));
  }
  const Cost inside = thread.lexeme
                          ? thread.lexeme->bytes_left(thread.cursor)
                          : scanner_.literals(thread.expect).longest() - thread.literal.depth;
  return plus(inside, cost_after(thread.expect));
}

Cost Prices::cost(const Position& position) {
  Cost least = position.boundary == kNoSet ? kImpossible : cost(position.boundary);
  for (const Thread& thread : position.threads) least = std::min(least, cost(thread));
  return least == 0 ? 0 : plus(least, position.may_skip_space);
}

}  // namespace mw
