// Sorts the bytes that begin a character into at most 128 groups, so that "which characters occur
// below this trie node" fits in two words. Each printable ASCII byte is a group. Lead bytes share
// groups by script, and those of punctuation and spaces (C2, E1, E2, E3, EF) stand alone, because
// patterns such as `.` and `\S` leave some of their characters out.
#pragma once

#include <array>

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
  return sketches;
}();

struct Groups {
  static Groups of_byte(u8 byte) {
    Groups groups;
    const u8 group = kGroupOfByte[byte];
    if (group != kNoGroup) groups.words[group / 64] = u64{1} << group % 64;
    return groups;
  }

  bool has(u32 group) const { return words[group / 64] >> group % 64 & 1; }
  bool any() const { return (words[0] | words[1]) != 0; }
  Groups operator~() const { return {{~words[0], ~words[1]}}; }
  Groups operator&(Groups other) const {
    return {{words[0] & other.words[0], words[1] & other.words[1]}};
  }
  Groups& operator|=(Groups other) {
    words[0] |= other.words[0];
    words[1] |= other.words[1];
    return *this;
  }

  std::array<u64, 2> words{};
};

}  // namespace mw
