// Code points, UTF-8, and the letters of JSON's escapes.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/ids.h"

namespace mw {

inline constexpr u32 kCodePoints = 0x110000;

struct CharRange {
  u32 first;
  u32 last;

  bool operator==(const CharRange&) const = default;
};

// Sorted and disjoint.
using CharSet = std::vector<CharRange>;

inline void append_char(CharSet& set, u32 code) {
  if (!set.empty() && set.back().last + 1 == code) {
    set.back().last = code;
  } else {
    set.push_back({code, code});
  }
}

inline bool contains(const CharSet& set, u32 code) {
  const auto range = std::ranges::lower_bound(set, code, {}, &CharRange::last);
  return range != set.end() && range->first <= code;
}

inline bool is_surrogate(u32 code) { return code >= 0xD800 && code <= 0xDFFF; }
inline bool is_continuation(u8 byte) { return (byte & 0xC0) == 0x80; }
inline u8 byte_at(std::string_view text, std::size_t at) { return static_cast<u8>(text[at]); }

inline u32 utf8_length(u32 code) {
  return code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
}

inline void append_utf8(std::string& text, u32 code) {
  const u32 length = utf8_length(code);
  const u32 mark = length == 1 ? 0 : 0xF00u >> length;
  text += static_cast<char>(mark | code >> 6 * (length - 1));
  for (u32 rest = length - 1; rest-- > 0;)
    text += static_cast<char>(0x80 | (code >> 6 * rest & 63));
}

// The characters that begin with a byte. `length` is 0 if none does.
struct Lead {
  u32 length;
  u32 base;  // what the lead's own bits are worth
  CharRange chars;
};

inline Lead lead_of(u8 byte) {
  if (byte < 0x80) return {1, byte, {byte, byte}};
  if (byte < 0xC2 || byte > 0xF4) return {};
  const u32 length = byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
  const u32 shift = 6 * (length - 1);
  const u32 base = (byte & 0x7Fu >> length) << shift;
  const u32 shortest_form = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  const u32 end = byte == 0xED ? 0xD800 : std::min(base + (1u << shift), kCodePoints);
  return {length, base, {std::max(base, shortest_form), end - 1}};
}

// Reads one character and moves `at` past it. The text may stop inside it; then `at` ends beyond
// the text. Gives kNone for bytes that no character begins with.
inline u32 read_utf8(std::string_view text, std::size_t& at) {
  const Lead lead = lead_of(byte_at(text, at++));
  if (lead.length == 0) return kNone;
  u32 code = lead.base;
  for (u32 rest = lead.length - 1; rest-- > 0; ++at) {
    if (at >= text.size()) continue;
    if (!is_continuation(byte_at(text, at))) return kNone;
    code |= (byte_at(text, at) & 63u) << 6 * rest;
    if (code < lead.chars.first || code > lead.chars.last) return kNone;
  }
  return code;
}

inline constexpr std::string_view kEscapeLetters = "\"\\bfnrt/";
inline constexpr std::string_view kEscapedChars = "\"\\\b\f\n\r\t/";

// The character that a backslash and this letter stand for, or kNone.
inline u32 unescape(u8 letter) {
  const std::size_t at = kEscapeLetters.find(static_cast<char>(letter));
  return at == std::string_view::npos ? kNone : byte_at(kEscapedChars, at);
}

inline u32 hex_value(u8 digit) {
  if (digit >= '0' && digit <= '9') return digit - u32{'0'};
  const u32 lower = digit | 0x20u;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : kNone;
}

inline bool is_json_space(u8 byte) {
  return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

}  // namespace mw
