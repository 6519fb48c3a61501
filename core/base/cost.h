// Lengths of texts that are still to be written, and sums of them that cannot overflow.
#pragma once

#include "base/integers.h"

namespace mw {

// An upper bound on bytes. Sums stop at kHuge, so only what cannot be done costs kImpossible.
using Cost = u64;
inline constexpr Cost kHuge = Cost{1} << 60;
inline constexpr Cost kImpossible = Cost{1} << 62;

inline Cost plus(Cost a, Cost b) {
  const Cost sum = a + b;
  return sum >= kImpossible ? kImpossible : sum > kHuge ? kHuge : sum;
}

template <class... More>
Cost plus(Cost a, Cost b, Cost c, More... more) {
  return plus(plus(a, b), c, more...);
}

inline Cost times(u64 count, Cost each) {
  if (count == 0) return 0;
  if (each >= kImpossible) return kImpossible;
  if (((count | each) >> 30) == 0) return count * each;
  return each > kHuge / count ? kHuge : count * each;
}

}  // namespace mw
