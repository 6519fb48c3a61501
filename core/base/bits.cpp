#include "base/bits.h"

namespace mw {
namespace {

inline void or_loop(u32* __restrict into, const u32* __restrict from, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) into[i] |= from[i];
}

inline void or_both_loop(u32* __restrict into, const u32* a, const u32* b, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) into[i] |= a[i] & b[i];
}

#ifdef MW_AVX2
MW_AVX2 void or_avx2(u32* into, const u32* from, std::size_t count) { or_loop(into, from, count); }

MW_AVX2 void or_both_avx2(u32* into, const u32* a, const u32* b, std::size_t count) {
  or_both_loop(into, a, b, count);
}
#endif

}  // namespace

bool has_avx2() {
#ifdef MW_AVX2
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

void or_words(u32* into, const u32* from, std::size_t count) {
#ifdef MW_AVX2
  if (has_avx2()) return or_avx2(into, from, count);
#endif
  or_loop(into, from, count);
}

void or_both_words(u32* into, const u32* a, const u32* b, std::size_t count) {
#ifdef MW_AVX2
  if (has_avx2()) return or_both_avx2(into, a, b, count);
#endif
  or_both_loop(into, a, b, count);
}

}  // namespace mw
