// Spells text in the tokens that may be used for it: all but the stop tokens.
#pragma once

#include "grammar/grammar.h"

namespace mw {

class Speller {
 public:
  Speller(const Vocabulary& vocabulary, Tokens stop_tokens)
      : vocabulary_(vocabulary), stop_tokens_(stop_tokens) {}

  bool is_stop(TokenId token) const {
    return std::ranges::find(stop_tokens_, token) != stop_tokens_.end();
  }
  auto fewest_tokens(std::string_view text) const {
    return vocabulary_.fewest_tokens(text, stop_tokens_);
  }

  // Whether a live position may still have no way to finish in usable tokens.
  bool may_get_stuck(const Grammar& grammar) const {
    return vocabulary_.alphabet().is_irregular || grammar.may_lack_items() ||
           std::ranges::any_of(stop_tokens_, [&](TokenId stop) { return is_a_letter(stop); });
  }

 private:
  // Such a stop token takes a character, or part of one, out of the alphabet.
  bool is_a_letter(TokenId token) const {
    const std::string_view bytes = vocabulary_.bytes(token);
    std::size_t length = 0;
    if (!bytes.empty()) read_utf8(bytes, length);
    return !bytes.empty() && length >= bytes.size();
  }

  const Vocabulary& vocabulary_;
  Tokens stop_tokens_;
};

}  // namespace mw
