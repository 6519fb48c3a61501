// The characters that a vocabulary can write. Automata are built over these alone, so no state is
// left waiting for a character that cannot come.
//
// In trained vocabularies each of them can be written anywhere: as single-byte tokens, or as a
// token of its own. An alphabet is irregular if some occur only inside longer tokens, as `<` does
// once `<think>` is added to T5. Then every token is checked for a way to finish
// (budget/budget.h).
#pragma once

#include <span>
#include <string_view>

#include "base/unicode.h"

namespace mw {

struct Alphabet {
  static const Alphabet& everything();
  static Alphabet of(std::span<const std::string_view> tokens);

  bool has(u32 code) const { return contains(raw, code); }
  bool spells(std::string_view text) const;
  bool is_everything() const { return id == 0; }

  CharSet raw;
  CharSet by_hex_escape;  // those whose \uXXXX can be written
  bool is_irregular = false;
  u64 id = 0;  // equal for equal alphabets
};

}  // namespace mw
