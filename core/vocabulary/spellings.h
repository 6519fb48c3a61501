// Spells texts in the fewest tokens.
//
// It works from a text's end to its start, and remembers the last few texts. One that ends like one
// of those, as the endings that a budget plans mostly do, costs only its other bytes.
#pragma once

#include "vocabulary/vocabulary.h"

namespace mw {

class Spellings {
 public:
  // Both must outlive this.
  Spellings(const Vocabulary& vocabulary, Tokens unusable)
      : vocabulary_(vocabulary), unusable_(unusable) {}

  // kNone if the text has no spelling.
  u32 count(std::string_view text) { return solve(text).suffixes[text.size()].count; }
  std::optional<std::vector<TokenId>> tokens(std::string_view text);

 private:
  struct Suffix {
    u32 count = kNone;
    TokenId first = kNoToken;
  };

  struct Solved {
    std::string text;
    std::vector<Suffix> suffixes{{0}};  // by their length
  };

  const Solved& solve(std::string_view text);

  const Vocabulary& vocabulary_;
  Tokens unusable_;
  std::array<Solved, 8> recent_;
  u32 oldest_ = 0;
};

}  // namespace mw
