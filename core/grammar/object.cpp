#include "grammar/object.h"

#include <map>

namespace mw {
namespace {

// On the stack for any object of ordinary size.
class ScratchBits {
 public:
  explicit ScratchBits(u32 words) : large_(words > small_.size() ? words : 0) {}
  u32* data() { return large_.empty() ? small_.data() : large_.data(); }

 private:
  std::array<u32, 16> small_{};
  Bits large_;
};

}  // namespace

ObjectShape::ObjectShape(Symbols symbols, CodeReader numbers, Literals listed, u32 listed_count)
    : keys(std::move(listed)) {
  const std::array marks{&open, &colon, &comma, &close, &close_empty, &first};
  const std::size_t first_class = marks.size() + listed_count;
  const std::size_t classes_end = first_class + 2 * std::size_t{numbers.next()};
  if (symbols.size() < classes_end) throw Misuse("the intermediate form is cut short");
  for (std::size_t at = 0; at < marks.size(); ++at) *marks[at] = symbols[at];
  const Symbols values = symbols.subspan(marks.size(), listed_count);
  values_.assign(values.begin(), values.end());
  stated_min_ = numbers.next();
  stated_max_ = numbers.next();
  ordered_ = numbers.next() != 0;
  required_.resize(words_for(symbols.size()));
  for (u32 count = numbers.next(); count > 0; --count)
    set_bit(required_.data(), numbers.below(listed_count));
  for (std::size_t at = first_class; at < classes_end; at += 2)
    classes.push_back({symbols[at], symbols[at + 1], numbers.next() != 0});
  conditions_ = Conditions(symbols.subspan(classes_end), numbers, listed_count);
  close_dependencies(numbers);
}

void ObjectShape::close_dependencies(CodeReader& pairs) {
  std::map<u32, std::vector<u32>> direct;
  while (!pairs.done()) {
    const u32 key = pairs.below(listed_count());
    direct[key].push_back(pairs.below(listed_count()));
  }
  for (const auto& entry : direct) {
    std::vector<u32> found{entry.first};
    Bits met(words());
    set_bit(met.data(), entry.first);
    for (std::size_t i = 0; i < found.size(); ++i) {
      const auto next = direct.find(found[i]);
      if (next == direct.end()) continue;
      Meter::spend(1 + next->second.size());
      for (const u32 key : next->second) {
        if (!test_bit(met.data(), key)) found.push_back(key);
        set_bit(met.data(), key);
      }
    }
    dependencies_.push_back({entry.first, {found.begin() + 1, found.end()}});
    dependency_count_ += found.size() - 1;
  }
}

std::vector<SymbolId> ObjectShape::required_values() const {
  std::vector<SymbolId> values;
  for_each_bit(required_, [&](MemberId key) {
    const auto [begin, end] = has_conditions() ? cases_of(key) : std::pair(key, key + 1);
    if (end - begin == 1) values.push_back(value(begin));
  });
  return values;
}

Cost ObjectShape::evaluate(std::span<const Cost> costs) {
  const u32 members = listed_count() + size32(classes);
  Meter::spend(members);
  const auto lacks = [&](SymbolId symbol) { return costs[symbol] == kImpossible; };
  min_count_ = std::max<u32>(stated_min_, lacks(close_empty));
  max_count_ = lacks(first) || lacks(colon) || lacks(close) ? 0
               : lacks(comma)                               ? std::min(stated_max_, 1u)
                                                            : stated_max_;
  const Cost comma_cost = lacks(comma) ? 0 : costs[comma];

  own_costs_.assign(members + conditions_.case_count(), kImpossible);
  const auto price = [&](MemberId member, Cost key) {
    own_costs_[member] = plus(key, costs[colon], costs[value(member)], comma_cost);
  };
  for (u32 at = 0; at < keys.size(); ++at) {
    const MemberId key = keys.index(at);
    if (!has_conditions()) {
      price(key, keys[at].size());
      continue;
    }
    for (auto [member, end] = cases_of(key); member < end; ++member) {
      price(member, keys[at].size());
      own_costs_[key] = std::min(own_costs_[key], own_costs_[member]);
    }
  }
  for (u32 i = 0; i < classes.size(); ++i) {
    if (classes[i].capacity > 0) price(listed_count() + i, costs[classes[i].key]);
  }
  full_costs_ = own_costs_;
  for (const auto& [key, needs] : dependencies_) {
    Meter::spend(needs.size() / 4);
    for (const u32 other : needs) full_costs_[key] = plus(full_costs_[key], own_costs_[other]);
  }

  usable_.assign(words(), 0);
  dearest_listed_ = capacity_ = 0;
  u64 usable_listed = 0;
  for (MemberId member = 0; member < members; ++member) {
    if (full_costs_[member] == kImpossible) continue;
    set_bit(usable_.data(), member);
    if (member < listed_count()) {
      ++usable_listed;
      dearest_listed_ = std::max(dearest_listed_, full_costs_[member]);
    } else {
      capacity_ += classes[member - listed_count()].capacity;
    }
  }

  ScratchBits nothing(words()), allowed(words());
  const Progress start{0, 0, 0, nothing.data()};
  if (std::max(find_owed(start, allowed.data()), min_count_) > max_count_ ||
      usable_listed + capacity_ < min_count_)
    return kImpossible;
  const Choices choices = choose(start, allowed.data());
  if (choices.can_close) return plus(costs[open], costs[close_empty]);
  const Cost inside = remainder(start, allowed.data()).to_close;
  return plus(costs[open], costs[first], inside < kHuge ? inside - comma_cost : inside,
              costs[close]);
}

Cost ObjectShape::member_cost(MemberId member, u32 in_the_way) const {
  if (member < listed_count()) return full_costs_[member];
  const u64 forbidden = u64{std::min(keys.size(), keys.longest())} + in_the_way;
  return plus(own_costs_[member], times(forbidden, classes[member - listed_count()].detour));
}

u32 ObjectShape::find_owed(const Progress& progress, u32* owed) const {
  std::ranges::copy(required_, owed);
  for (const auto& [key, needs] : dependencies_) {
    if (!test_bit(progress.seen, key) && !test_bit(required_.data(), key)) continue;
    for (const u32 other : needs) set_bit(owed, other);
  }
  for (u32 i = 0; i < classes.size(); ++i) {
    if (classes[i].needed) set_bit(owed, listed_count() + i);
  }
  u32 count = 0;
  for (u32 i = 0; i < words(); ++i) {
    for (u32 word = owed[i] &= ~progress.seen[i]; word; word &= word - 1) ++count;
  }
  return count;
}

Choices ObjectShape::choose(const Progress& progress, u32* allowed) const {
  if (has_conditions()) return choose_by_conditions(progress, allowed);
  ScratchBits scratch(words());
  u32* const owed = scratch.data();
  const u32 owed_count = find_owed(progress, owed);
  const u32 room = max_count_ - progress.count - owed_count;
  for (u32 i = 0; i < words(); ++i)
    allowed[i] = usable_[i] & ~progress.seen[i] & (room > 0 ? ~u32{0} : owed[i]);
  for (MemberId member = listed_count(); room > 0 && member < listed_count() + classes.size();
       ++member) {
    const bool has_keys = test_bit(usable_.data(), member) && capacity_ > progress.unlisted;
    put_bit(allowed, member, has_keys);
  }
  for (const auto& [key, needs] : dependencies_) {
    if (needs.size() < room || test_bit(owed, key)) continue;
    const auto is_new = [&](u32 other) {
      return !test_bit(progress.seen, other) && !test_bit(owed, other);
    };
    if (std::ranges::count_if(needs, is_new) >= i64{room}) clear_bit(allowed, key);
  }
  return {owed_count == 0 && progress.count >= min_count_, keep_order(progress, allowed)};
}

bool ObjectShape::keep_order(const Progress& progress, u32* allowed) const {
  u32 any = 0;
  bool blocked = false;
  for (u32 i = 0; i < words(); ++i) {
    const u32 missing = ordered_ ? required_[i] & ~progress.seen[i] : 0;
    any |= allowed[i] &= blocked ? 0 : missing ^ (missing - 1);
    blocked |= missing != 0;
  }
  return any != 0;
}

// Cheapest first. It is not known which classes the `used` keys came from, so the cheapest pay.
std::vector<ObjectShape::Offer> ObjectShape::class_offers(u32 used, u32 in_the_way) const {
  std::vector<Offer> offers;
  for (u32 i = 0; i < classes.size(); ++i) {
    const MemberId member = listed_count() + i;
    if (test_bit(usable_.data(), member))
      offers.push_back({member_cost(member, in_the_way), member, classes[i].capacity});
  }
  std::ranges::sort(offers);
  for (Offer& offer : offers) {
    const auto taken = static_cast<u32>(std::min<u64>(used, offer.amount));
    offer.amount -= taken;
    used -= taken;
  }
  std::erase_if(offers, [](const Offer& offer) { return offer.amount == 0; });
  return offers;
}

Cost ObjectShape::cheapest_of(std::span<const Offer> offers, u64 count) {
  Cost sum = 0;
  for (const Offer& offer : offers) {
    const u64 taken = std::min(count, offer.amount);
    sum = plus(sum, times(taken, offer.price));
    count -= taken;
  }
  return count == 0 ? sum : kImpossible;
}

Remainder ObjectShape::remainder(const Progress& progress, const u32* allowed) const {
  if (has_conditions()) return remainder_by_conditions(progress, allowed);
  ScratchBits scratch(words());
  u32* const owed = scratch.data();
  const u32 owed_count = find_owed(progress, owed);
  const u32 lacking = min_count_ - std::min(min_count_, progress.count + owed_count);
  const u32 in_the_way = progress.in_the_way + (lacking > 0 ? lacking - 1 : 0);
  Meter::spend(owed_count / 16);
  Remainder result{0, kImpossible, kNone, owed_count > 0};
  u32 owed_classes = 0;
  for_each_bit({owed, words()}, [&](MemberId member) {
    const bool is_listed = member < listed_count();
    result.to_close =
        plus(result.to_close,
             is_listed ? own_costs_[member] : member_cost(member, in_the_way + owed_classes++));
    if (result.best == kNone) result.best = member;
  });

  if (owed_count > 0 && lacking == 0) return {result.to_close, result.to_close, result.best, true};
  std::vector<Offer> offers = class_offers(progress.unlisted, in_the_way + owed_classes);
  if (owed_count == 0) {
    Offer best{kImpossible, kNone, 0};
    if (!offers.empty() && test_bit(allowed, offers[0].member)) best = offers[0];
    for_each_bit({allowed, words()}, [&](MemberId member) {
      if (member < listed_count()) best = std::min(best, {full_costs_[member], member, 1});
    });
    result = {0, best.price, best.member, false};
  }
  if (lacking > 0) {
    for_each_bit(usable_, [&](MemberId member) {
      if (member < listed_count() && !test_bit(progress.seen, member) && !test_bit(owed, member))
        offers.push_back({full_costs_[member], member, 1});
    });
    Meter::spend(offers.size());
    std::ranges::sort(offers);
    result.to_close = plus(result.to_close, cheapest_of(offers, lacking));
  }
  if (owed_count + lacking > 0) result.with_member = result.to_close;
  return result;
}

}  // namespace mw
