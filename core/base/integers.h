// Short names for integers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mw {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

inline constexpr u32 kNone = 0xFFFF'FFFF;
inline constexpr u32 kUnbounded = 0xFFFF'FFFF;

template <class Container>
u32 size32(const Container& container) {
  return static_cast<u32>(container.size());
}

inline u64 mix(u64 seed, u64 value) {
  const u64 product = (seed ^ value) * 0x9E37'79B9'7F4A'7C15;
  return product ^ (product >> 29);
}

}  // namespace mw
