// Sorts the bytes that begin a character into at most 128 groups, so that "which characters occur
// below this trie node" fits in two words. Each printable ASCII byte is a group. Lead bytes share
// groups by script, and those of punctuation and spaces (C2, E1, E2, E3, EF) stand alone, because
// patterns such as `.` and `\S` leave some of their characters out.
#pragma once

#include <array>
#include <bit>

#include "base/ids.h"

namespace mw {

inline constexpr u32 kGroupCount = 128;
inline constexpr u8 kNoGroup = 255;

inline constexpr std::array<u8, 256> kGroupOfByte = [] {
  std::array<u8, 256> groups{};
  for (u32 byte = 0; byte < 256; ++byte) {
    const bool alone = byte >= ' ' || byte == '\t' || byte == '\n' || byte == '\r';
    groups[byte] = byte >= 0x80 ? kNoGroup : alone ? static_cast<u8>(byte) : 0;
  }
  // Lead bytes take the numbers that the other control characters left free.
  constexpr u8 first_leads[] = {0xC2, 0xC3, 0xC4, 0xCE, 0xD0, 0xD2, 0xD8, 0xDC, 0xE0,
                                0xE1, 0xE2, 0xE3, 0xE4, 0xEA, 0xEE, 0xEF, 0xF0};
  u8 group = 14;
  for (const u8 first : first_leads) {
    for (u32 byte = first; byte <= 0xF4; ++byte) groups[byte] = group;
    ++group;
  }
  return groups;
}();

// A coarser sorting, of all bytes into one word, tells at once that a terminal cannot begin with
// any byte that follows a place. It keeps punctuation apart, where grammars have their many
// terminals.
using ByteSketch = u64;

inline constexpr std::array<ByteSketch, 256> kSketchOfByte = [] {
  std::array<ByteSketch, 256> sketches{};
  u32 next_bit = 28;
  for (u32 byte = 0; byte < 256; ++byte) {
    const u32 lower = byte | 0x20;
    const bool is_own =
        (byte >= ' ' && byte < 0x7F) || byte == '\t' || byte == '\n' || byte == '\r';
    const u32 bit = lower >= 'a' && lower <= 'z' ? lower - 'a'
                    : byte >= '0' && byte <= '9' ? 26
                    : is_own                     ? next_bit++
                                                 : 27;
    sketches[byte] = u64{1} << bit;
  }
  // The rare control characters go with one that is not, so that one bit means "not ASCII".
  for (u32 byte = 0; byte < 0x80; ++byte) {
    if (sketches[byte] == sketches[0x80]) sketches[byte] = sketches['\r'];
  }
  return sketches;
}();
inline constexpr ByteSketch kSketchBeyondAscii = kSketchOfByte[0x80];

struct Groups {
  static constexpr Groups only(u32 group) {
    return {{group < 64 ? u64{1} << group : 0, group < 64 ? 0 : u64{1} << group % 64}};
  }
  static constexpr Groups of_byte(u8 byte) {
    return kGroupOfByte[byte] == kNoGroup ? Groups{} : only(kGroupOfByte[byte]);
  }
  static constexpr Groups of_range(u8 first, u8 last) {
    Groups groups;
    for (u32 byte = first; byte <= last; ++byte) groups |= of_byte(static_cast<u8>(byte));
    return groups;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (u32 half = 0; half < 2; ++half) {
      for (u64 word = words[half]; word; word &= word - 1)
        visit(64 * half + static_cast<u32>(std::countr_zero(word)));
    }
  }

  u32 count() const { return static_cast<u32>(std::popcount(words[0]) + std::popcount(words[1])); }
  bool has(u32 group) const { return words[group / 64] >> group % 64 & 1; }
  bool has_byte(u8 byte) const { return kGroupOfByte[byte] != kNoGroup && has(kGroupOfByte[byte]); }
  bool any() const { return (words[0] | words[1]) != 0; }
  Groups operator~() const { return {{~words[0], ~words[1]}}; }
  Groups operator&(Groups other) const {
    return {{words[0] & other.words[0], words[1] & other.words[1]}};
  }
  constexpr Groups& operator|=(Groups other) {
    words[0] |= other.words[0];
    words[1] |= other.words[1];
    return *this;
  }

  std::array<u64, 2> words{};
};

inline constexpr Groups kGroupsBeyondAscii = Groups::of_range(0x80, 0xFF);

}  // namespace mw
