// Sets of small integers as 32-bit words, the layout of a bitmask's row.
#pragma once

#include <algorithm>
#include <bit>
#include <span>
#include <vector>

#include "base/ids.h"

namespace mw {

using Bits = std::vector<u32>;

inline u32 words_for(std::size_t bits) { return static_cast<u32>((bits + 31) / 32); }
inline bool test_bit(const u32* words, u32 bit) { return words[bit / 32] >> (bit % 32) & 1; }
inline void set_bit(u32* words, u32 bit) { words[bit / 32] |= u32{1} << (bit % 32); }
inline void clear_bit(u32* words, u32 bit) { words[bit / 32] &= ~(u32{1} << (bit % 32)); }

inline void put_bit(u32* words, u32 bit, bool value) {
  words[bit / 32] = (words[bit / 32] & ~(u32{1} << (bit % 32))) | u32{value} << (bit % 32);
}

template <class Id = u32, class Visit>
void for_each_bit(std::span<const u32> words, Visit visit) {
  for (u32 i = 0; i < words.size(); ++i) {
    for (u32 word = words[i]; word; word &= word - 1) {
      visit(Id{32 * i + static_cast<u32>(std::countr_zero(word))});
    }
  }
}

bool has_avx2();

#if defined(__x86_64__) && defined(__GNUC__)
#define MW_AVX2 __attribute__((target("avx2")))

template <class Visit>
MW_AVX2 void for_each_word_with_avx2(std::size_t count, Visit visit) {
  for (std::size_t at = 0; at < count; ++at) visit(at);
}
#endif

// A loop over whole rows, with the widest vector instructions that the processor has. `visit`
// should hold its pointers by value, or the compiler must read them again for each word.
template <class Visit>
void for_each_word(std::size_t count, Visit visit) {
#ifdef MW_AVX2
  if (has_avx2()) return for_each_word_with_avx2(count, visit);
#endif
  for (std::size_t at = 0; at < count; ++at) visit(at);
}

void or_words(u32* into, const u32* from, std::size_t count);
void or_both_words(u32* into, const u32* a, const u32* b, std::size_t count);
bool is_subset(const u32* part, const u32* whole, std::size_t count);

}  // namespace mw
