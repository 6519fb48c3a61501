#include "vocabulary/alphabet.h"

#include <array>

namespace mw {
namespace {

CharSet hex_escapable(const Alphabet& alphabet) {
  if (!alphabet.has('\\') || !alphabet.has('u')) return {};
  std::array<bool, 16> digits{};
  for (u8 byte = '0'; byte <= 'f'; ++byte) {
    if (hex_value(byte) != kNone && alphabet.has(byte)) digits[hex_value(byte)] = true;
  }
  if (std::ranges::count(digits, true) == 16) return Alphabet::everything().raw;
  const auto spells_unit = [&](u32 unit) {
    return digits[unit >> 12] && digits[unit >> 8 & 15] && digits[unit >> 4 & 15] &&
           digits[unit & 15];
  };
  CharSet set;
  for (u32 code = 0; code < kCodePoints; ++code) {
    const u32 above = code - 0x10000;
    if (code < 0x10000
            ? !is_surrogate(code) && spells_unit(code)
            : spells_unit(0xD800 + (above >> 10)) && spells_unit(0xDC00 + (above & 1023))) {
      append_char(set, code);
    }
  }
  return set;
}

}  // namespace

const Alphabet& Alphabet::everything() {
  static const CharSet scalars{{0, 0xD7FF}, {0xE000, kCodePoints - 1}};
  static const Alphabet alphabet{scalars, scalars, 0};
  return alphabet;
}

Alphabet Alphabet::of(std::span<const std::string_view> tokens) {
  std::array<bool, 256> single{};
  std::vector<bool> whole(kCodePoints);
  for (const std::string_view token : tokens) {
    if (token.empty() || token.size() > 4) continue;
    if (token.size() == 1) single[byte_at(token, 0)] = true;
    std::size_t at = 0;
    const u32 code = read_utf8(token, at);
    if (code != kNone && at == token.size()) whole[code] = true;
  }
  bool complete = true;
  for (u32 byte = 0; byte <= 0xF4; ++byte) complete &= single[byte] || byte == 0xC0 || byte == 0xC1;
  if (complete) return everything();

  std::array<bool, 256> in_fragment = single;
  std::vector<bool> in_token(kCodePoints);
  for (const std::string_view token : tokens) {
    for (std::size_t at = 0, start = 0; at < token.size(); start = at) {
      if (const u32 code = read_utf8(token, at); code != kNone && at <= token.size()) {
        in_token[code] = true;
      } else {
        for (const char byte : token.substr(start, at - start))
          in_fragment[static_cast<u8>(byte)] = true;
      }
    }
  }

  Alphabet alphabet;
  std::string bytes;
  const auto all_in = [&](const std::array<bool, 256>& set) {
    return std::ranges::all_of(bytes, [&](char byte) { return set[static_cast<u8>(byte)]; });
  };
  for (u32 code = 0; code < kCodePoints; ++code) {
    if (is_surrogate(code)) continue;
    bytes.clear();
    append_utf8(bytes, code);
    if (!in_token[code] && !all_in(in_fragment)) continue;
    append_char(alphabet.raw, code);
    // A character that only its own token spells must not be begun by a fragment.
    alphabet.is_irregular |= !all_in(single) && (!whole[code] || in_fragment[byte_at(bytes, 0)]);
  }
  alphabet.by_hex_escape = hex_escapable(alphabet);
  for (const CharRange range : alphabet.raw)
    alphabet.id = mix(mix(alphabet.id, range.first), range.last);
  alphabet.id |= 1;
  return alphabet;
}

bool Alphabet::spells(std::string_view text) const {
  if (is_everything()) return true;
  for (std::size_t at = 0; at < text.size();) {
    if (!has(read_utf8(text, at))) return false;
  }
  return true;
}

}  // namespace mw
