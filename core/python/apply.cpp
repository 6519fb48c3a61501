#include "python/apply.h"

#include <algorithm>
#include <cstring>

#include "base/bits.h"

#ifdef MW_AVX2
#include <immintrin.h>
#endif

namespace mw {
namespace {

template <class Float>
void forbid_bits(const LogitsRow& row, std::size_t first, u32 bits, Float forbidden) {
  for (; bits; bits &= bits - 1) {
    const auto at = static_cast<std::ptrdiff_t>(first) + std::countr_zero(bits);
    std::memcpy(row.data + at * row.stride, &forbidden, sizeof forbidden);
  }
}

template <class Float>
void apply_portable(const LogitsRow& row, std::span<const u32> mask, std::size_t first_word,
                    Float forbidden) {
  Float block[32];
  std::ranges::fill(block, forbidden);
  for (std::size_t word = first_word; 32 * word < row.count; ++word) {
    const std::size_t left = row.count - 32 * word;
    const u32 bits = (word < mask.size() ? ~mask[word] : ~u32{0}) &
                     (left >= 32 ? ~u32{0} : (u32{1} << left) - 1);
    if (bits == ~u32{0} && row.stride == sizeof(Float)) {
      std::memcpy(row.data + word * sizeof block, block, sizeof block);
    } else {
      forbid_bits(row, 32 * word, bits, forbidden);
    }
  }
}

#ifdef MW_AVX2
constexpr int kMostSingleStores = 8;

template <class Float>
MW_AVX2 void apply_avx2(const LogitsRow& row, std::span<const u32> mask, Float forbidden) {
  constexpr bool is_half = sizeof(Float) == 2;
  constexpr u32 lanes = 32 / sizeof(Float);
  const __m256i fill = is_half ? _mm256_set1_epi16(static_cast<short>(forbidden))
                               : _mm256_set1_epi32(static_cast<int>(forbidden));
  const __m256i lane_bits = is_half ? _mm256_setr_epi16(1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024,
                                                        2048, 4096, 8192, 16384, -32768)
                                    : _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
  for (std::size_t word = 0; word < mask.size(); ++word) {
    const u32 bits = mask[word];
    if (bits == ~u32{0}) continue;
    // Single stores leave the other logits unread, which saves most of the memory traffic.
    if (std::popcount(~bits) <= kMostSingleStores) {
      forbid_bits(row, 32 * word, ~bits, forbidden);
      continue;
    }
    auto* const vectors = reinterpret_cast<__m256i*>(row.data + 32 * word * sizeof(Float));
    if (bits == 0) {
      for (u32 i = 0; i < 32 / lanes; ++i) _mm256_storeu_si256(vectors + i, fill);
      continue;
    }
    for (u32 i = 0; i < 32 / lanes; ++i) {
      const u32 part = bits >> lanes * i;
      const __m256i spread = is_half ? _mm256_set1_epi16(static_cast<short>(part))
                                     : _mm256_set1_epi32(static_cast<int>(part));
      const __m256i picked = _mm256_and_si256(spread, lane_bits);
      const __m256i allowed =
          is_half ? _mm256_cmpeq_epi16(picked, lane_bits) : _mm256_cmpeq_epi32(picked, lane_bits);
      _mm256_storeu_si256(vectors + i,
                          _mm256_blendv_epi8(fill, _mm256_loadu_si256(vectors + i), allowed));
    }
  }
}
#endif

template <class Float>
void apply(const LogitsRow& row, std::span<const u32> mask, u64 pattern,
           [[maybe_unused]] bool portable) {
  const auto forbidden = static_cast<Float>(pattern);
  std::size_t done = 0;
#ifdef MW_AVX2
  if constexpr (sizeof(Float) <= 4) {
    if (!portable && has_avx2() && row.stride == sizeof(Float)) {
      done = std::min(mask.size(), row.count / 32);
      apply_avx2(row, mask.first(done), forbidden);
    }
  }
#endif
  apply_portable(row, mask, done, forbidden);
}

}  // namespace

void apply_mask(const LogitsRow& row, std::span<const u32> mask, u64 forbidden, bool portable) {
  (row.width == 2   ? apply<u16>
   : row.width == 4 ? apply<u32>
                    : apply<u64>)(row, mask, forbidden, portable);
}

}  // namespace mw
