#include "budget/series.h"

namespace mw {
namespace {

// A row this short is spelled as one text.
constexpr std::size_t kMostJoined = 4;

}  // namespace

Series::Series(const Speller& speller, Draft separator, std::string opening, std::size_t size)
    : speller_(speller),
      separator_(std::move(separator)),
      opening_(std::move(opening)),
      joint_(speller.join(separator_, speller.draft(opening_))),
      entries_(size),
      units_(std::make_shared<std::vector<Plan>>(size)) {}

void Series::set(u32 number, Draft entry) {
  (*units_)[number] = unit(entry);
  entries_[number] = std::move(entry);
}

Draft Series::without_opening(Draft entry) const {
  if (!entry || !entry.head.starts_with(opening_)) return {};
  entry.head.erase(0, opening_.size());
  entry.bytes -= opening_.size();
  return entry;
}

Plan Series::unit(const Draft& entry) const {
  return speller_.spell(speller_.join(without_opening(entry), joint_));
}

Draft Series::row(Bits chosen) const {
  std::vector<u32> numbers;
  for_each_bit(chosen, [&](u32 number) { numbers.push_back(number); });
  Meter::spend(1 + numbers.size() / 16);
  if (numbers.empty()) return Draft::empty();
  Draft row = *entries_[numbers.back()];
  if (numbers.size() <= kMostJoined) {
    for (std::size_t at = numbers.size() - 1; at-- > 0;)
      row = speller_.join(*entries_[numbers[at]], separator_, row);
    return row;
  }
  Cost bytes = 0;
  for (const u32 number : std::span(numbers).subspan(1, numbers.size() - 2))
    bytes = plus(bytes, entries_[number]->bytes, separator_.bytes);
  clear_bit(chosen.data(), numbers.front());
  clear_bit(chosen.data(), numbers.back());
  return speller_.join(*entries_[numbers.front()], joint_,
                       Draft::of_tokens(Plan(units_, std::move(chosen)), bytes),
                       without_opening(row));
}

}  // namespace mw
