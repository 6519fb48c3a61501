#include "base/bits.h"

namespace mw {

bool has_avx2() {
#ifdef MW_AVX2
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

void or_words(u32* into, const u32* from, std::size_t count) {
  for_each_word(count, [=](std::size_t at) { into[at] |= from[at]; });
}

void or_both_words(u32* into, const u32* a, const u32* b, std::size_t count) {
  for_each_word(count, [=](std::size_t at) { into[at] |= a[at] & b[at]; });
}

bool is_subset(const u32* part, const u32* whole, std::size_t count) {
  constexpr std::size_t kBlock = 256;
  u32 outside = 0;
  for (std::size_t begin = 0; begin < count && !outside; begin += kBlock) {
    const std::size_t end = std::min(count, begin + kBlock);
    for (std::size_t at = begin; at < end; ++at) outside |= part[at] & ~whole[at];
  }
  return !outside;
}

}  // namespace mw
