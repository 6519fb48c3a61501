// Cheap values, all different, from which the items or keys that are still owed are taken. It is
// made once, and a frame only says which of them it has used up.
#pragma once

#include <unordered_map>

#include "budget/series.h"
#include "unique/memory.h"

namespace mw {

inline constexpr u64 kLargestStock = 1 << 14;

// Stocks come in a few sizes, so that a growing array needs a new one seldom. 0 if it is too large.
inline std::size_t stock_size(u64 count) {
  return count > kLargestStock ? 0 : std::bit_ceil(std::max<u64>(count, 4));
}

class Stock {
 public:
  // Keeps the `size` cheapest of the JSON values. Each is followed by `suffix`.
  Stock(const Speller& speller, Memory& memory, std::span<const std::string> values,
        const Draft& suffix, const Draft& separator, std::size_t size);

  bool holds(ValueId value) const { return numbers_.contains(value); }
  // The cheapest that are not among the values seen. Nothing if there are too few.
  std::optional<Bits> take(ValueSetId seen, u64 count);
  const std::vector<std::string>& texts() const { return texts_; }
  const Series& series() const { return series_; }

 private:
  Bits used_by(ValueSetId seen);

  const Values& values_;
  Series series_;
  std::vector<std::string> texts_;
  std::vector<ValueId> ids_;
  std::unordered_map<ValueId, u32> numbers_;
  // Frames that are asked about together differ in their last value alone.
  ValueSetId last_parent_ = kNoValues;
  Bits used_by_last_parent_;
};

}  // namespace mw
