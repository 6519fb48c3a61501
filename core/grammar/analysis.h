// What is needed only while a grammar is analysed.
#pragma once

#include "grammar/grammar.h"

namespace mw {

struct Analysis {
  Symbols parts(SymbolId symbol) const {
    return {references.data() + first_part[symbol], references.data() + first_part[symbol + 1]};
  }

  const Vocabulary* vocabulary;
  const Alphabet& alphabet;
  u32 record_count;
  std::vector<std::shared_ptr<Lexeme>> lexemes{};
  std::vector<SymbolId> references{};
  std::vector<u32> first_part{0};
  // With every escape, only literals and the characters of JSON itself can be missing.
  bool has_lost_values =
      !alphabet.is_everything() &&
      (alphabet.by_hex_escape != Alphabet::everything().raw || !alphabet.spells("{}[]:,\"-."));

  // By the address and size of their bytes. Many uses may have one code, with other bounds.
  FlatMap<std::array<u64, 2>, u32> first_uses{};

  bool keeps(std::string_view literal) {
    const bool is_spelled = alphabet.spells(literal);
    has_lost_values |= !is_spelled;
    return is_spelled;
  }
};

}  // namespace mw
