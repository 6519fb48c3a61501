// What an object may do next, and at what cost, where conditions tie its listed keys. The circuit
// answers for those. Unlisted keys and the bounds on the count enter it as its endings.
#include "grammar/object.h"

namespace mw {

struct ObjectShape::Outlook {
  Conditions::Answer listed;
  Cost to_close = kImpossible;
  // The same among the ways that leave room for one more unlisted key.
  Cost to_close_with_room = kImpossible;
  MemberId owed_class = kNone;
  u32 in_the_way = 0;  // of an unlisted key, once the owed ones have come
};

Cost ObjectShape::cheapest_case(const Outlook& outlook, MemberId key) const {
  Cost least = kImpossible;
  for (auto [at, end] = conditions_.cases_of(key); at < end; ++at)
    least = std::min(least, outlook.listed.by_case[at]);
  return least;
}

ObjectShape::Outlook ObjectShape::survey(const Progress& progress) const {
  Outlook outlook;
  const auto is_owed = [&](u32 i) {
    return classes[i].needed && !test_bit(progress.seen, listed_count() + i);
  };
  u32 owed = 0;
  for (u32 i = 0; i < classes.size(); ++i) owed += is_owed(i);
  const u32 lacking = min_count_ - std::min(min_count_, progress.count + owed);
  const u32 room = max_count_ - progress.count - owed;

  outlook.in_the_way = progress.in_the_way + (lacking > 0 ? lacking - 1 : 0);
  Cost of_owed = 0;
  for (u32 i = 0; i < classes.size(); ++i) {
    if (!is_owed(i)) continue;
    of_owed = plus(of_owed, member_cost(listed_count() + i, outlook.in_the_way++));
    outlook.owed_class = std::min(outlook.owed_class, listed_count() + i);
  }

  // Past the minimum, counts differ only where the maximum is within reach.
  const bool has_ample_room = room > listed_count();
  std::vector<Cost> endings(1 + (has_ample_room ? std::min(lacking, listed_count()) : room),
                            of_owed);
  if (lacking > 0) {
    const std::vector<Offer> offers = class_offers(progress.unlisted, outlook.in_the_way);
    for (u32 count = 0; count < std::min(lacking, size32(endings)); ++count)
      endings[count] = plus(of_owed, cheapest_of(offers, lacking - count));
  }
  outlook.listed = conditions_.answer(
      {progress.seen, required_.data(), own_costs_, first_case(), endings, has_ample_room});
  for (u32 count = 0; count < endings.size(); ++count) {
    const Cost cost = plus(outlook.listed.by_count[count], endings[count]);
    outlook.to_close = std::min(outlook.to_close, cost);
    if (count < room) outlook.to_close_with_room = std::min(outlook.to_close_with_room, cost);
  }
  return outlook;
}

Choices ObjectShape::choose_by_conditions(const Progress& progress, u32* allowed) const {
  const Outlook outlook = survey(progress);
  std::fill_n(allowed, words(), 0);
  for (MemberId key = 0; key < listed_count(); ++key) {
    if (!test_bit(progress.seen, key) && cheapest_case(outlook, key) != kImpossible)
      set_bit(allowed, key);
  }
  const bool has_room = outlook.to_close_with_room != kImpossible && capacity_ > progress.unlisted;
  for (MemberId member = listed_count(); member < first_case(); ++member) {
    const bool is_owed =
        classes[member - listed_count()].needed && !test_bit(progress.seen, member);
    put_bit(allowed, member, test_bit(usable_.data(), member) && (has_room || is_owed));
  }
  const bool can_go_on = keep_order(progress, allowed);
  for (u32 at = 0; at < conditions_.case_count(); ++at)
    put_bit(allowed, first_case() + at, outlook.listed.by_case[at] != kImpossible);
  return {outlook.to_close == 0, can_go_on};
}

Remainder ObjectShape::remainder_by_conditions(const Progress& progress, const u32* allowed) const {
  const Outlook outlook = survey(progress);
  Remainder result{outlook.to_close, kImpossible, kNone, false};
  if (outlook.to_close == kImpossible) return result;
  const auto consider = [&](MemberId member, Cost cost, bool is_owed) {
    if (!test_bit(allowed, member) || result.best_is_owed) return;
    if (cost >= result.with_member && !is_owed) return;
    result.with_member = cost;
    result.best = member;
    result.best_is_owed = is_owed;
  };
  for (MemberId key = 0; key < listed_count(); ++key) {
    if (!test_bit(allowed, key)) continue;
    const Cost cost = cheapest_case(outlook, key);
    result.listed_surcharge = std::max(result.listed_surcharge, cost - outlook.to_close);
    consider(key, cost, !test_bit(outlook.listed.may_lack.data(), key));
  }
  if (outlook.owed_class != kNone) consider(outlook.owed_class, outlook.to_close, true);
  if (outlook.to_close_with_room == kImpossible) return result;
  result.unlisted_surcharge = outlook.to_close_with_room - outlook.to_close;
  // If closing takes members and no listed key is among them, the minimum asks for unlisted ones.
  const std::vector<Offer> offers = class_offers(progress.unlisted, outlook.in_the_way);
  if (!offers.empty())
    consider(offers[0].member, outlook.to_close > 0 ? outlook.to_close : offers[0].price, false);
  return result;
}

std::vector<Cost> ObjectShape::remainders_by_case(const Progress& progress, MemberId key) const {
  const std::vector<Cost> costs = survey(progress).listed.by_case;
  const auto [begin, end] = conditions_.cases_of(key);
  return {costs.begin() + begin, costs.begin() + end};
}

Cost ObjectShape::dearest_change() const {
  if (!has_conditions()) return dearest_listed_;
  // Another value for one key may ask for any of the others.
  Cost sum = 0;
  for (MemberId member = first_case(); member < own_costs_.size(); ++member)
    sum = plus(sum, own_costs_[member] == kImpossible ? 0 : own_costs_[member]);
  return sum;
}

}  // namespace mw
