#include "budget/stock.h"

namespace mw {
namespace {

std::string shared_punctuation(std::span<const std::string> values) {
  if (values.empty()) return {};
  std::string_view shared = values[0];
  shared = shared.substr(0, std::min<std::size_t>(shared.find_first_not_of("[{\""), 4));
  for (const std::string& value : values) {
    while (!value.starts_with(shared)) shared.remove_suffix(1);
  }
  // Of `""`, only the quote that opens.
  return std::string(shared.substr(0, std::min(shared.find('"'), shared.size()) + 1));
}

}  // namespace

Stock::Stock(const Speller& speller, Memory& memory, std::span<const std::string> values,
             const Draft& suffix, const Draft& separator, std::size_t size)
    : values_(memory.values()),
      series_(speller, separator, shared_punctuation(values), std::min(size, values.size())),
      used_by_last_parent_(words_for(series_.size())) {
  const auto entry = [&](std::size_t at) {
    return speller.join(speller.draft(values[at]), suffix);
  };
  std::vector<std::pair<TokenCount, std::size_t>> ranks;
  for (std::size_t at = 0; at < values.size(); ++at)
    ranks.emplace_back(series_.weigh(entry(at)), at);
  std::ranges::sort(ranks);
  for (const auto& [tokens, at] : ranks) {
    if (tokens == kImpossible || ids_.size() == series_.size()) break;
    const ValueId id = memory.foresee(values[at]);
    if (!numbers_.try_emplace(id, size32(ids_)).second) continue;
    series_.set(size32(ids_), entry(at));
    ids_.push_back(id);
    texts_.push_back(values[at]);
  }
}

Bits Stock::used_by(ValueSetId seen) {
  if (seen == kNoValues) return Bits(words_for(series_.size()));
  const auto [parent, last] = values_.last_addition(seen);
  if (parent != last_parent_) {
    Meter::spend(ids_.size() / 2);
    for (u32 number = 0; number < ids_.size(); ++number)
      put_bit(used_by_last_parent_.data(), number, values_.contains(parent, ids_[number]));
    last_parent_ = parent;
  }
  Bits used = used_by_last_parent_;
  if (const auto found = numbers_.find(last); found != numbers_.end())
    set_bit(used.data(), found->second);
  return used;
}

std::optional<Bits> Stock::take(ValueSetId seen, u64 count) {
  const Bits used = used_by(seen);
  Bits taken(used.size());
  for (u32 number = 0; number < ids_.size() && count > 0; ++number) {
    if (test_bit(used.data(), number)) continue;
    set_bit(taken.data(), number);
    --count;
  }
  return count == 0 ? std::optional(std::move(taken)) : std::nullopt;
}

}  // namespace mw
