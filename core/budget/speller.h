// Puts texts together and spells them in the fewest tokens, at a cost that does not grow with them.
//
// A token can span the place where two texts meet, so their counts cannot just be added. A draft
// therefore keeps a few dozen bytes at each end as text, and only what lies between as tokens.
// Joining two drafts spells the seam again, and never takes more tokens than the two did apart.
#pragma once

#include "budget/plan.h"
#include "grammar/grammar.h"
#include "vocabulary/spellings.h"

namespace mw {

struct Draft {
  static Draft of_tokens(Plan tokens, Cost bytes) {
    return tokens ? Draft{{}, std::move(tokens), {}, bytes} : Draft{};
  }
  static Draft empty() { return {{}, {}, {}, 0}; }
  // The end of the output, which nothing is joined to.
  static Draft end() { return of_tokens(Plan::empty(), 0); }

  // False for a text that does not exist, or that has no spelling.
  explicit operator bool() const { return bytes != kImpossible; }

  std::string head;
  Plan middle;  // missing in a short text, which is all head
  std::string tail;
  Cost bytes = kImpossible;
};

class Speller {
 public:
  // Stop tokens spell no text.
  Speller(const Vocabulary& vocabulary, Tokens stop_tokens)
      : vocabulary(vocabulary), stop_tokens_(stop_tokens), spellings_(vocabulary, stop_tokens) {}

  bool is_stop(TokenId token) const {
    return std::ranges::find(stop_tokens_, token) != stop_tokens_.end();
  }
  // Whether a live position may still have no way to finish in usable tokens.
  static bool may_get_stuck(const Grammar& grammar, const Vocabulary& vocabulary,
                            Tokens stop_tokens);
  bool may_get_stuck(const Grammar& grammar) const {
    return may_get_stuck(grammar, vocabulary, stop_tokens_);
  }

  Draft draft(std::string_view text) const;
  Draft whole_token(TokenId token) const {
    return Draft::of_tokens(Plan({token}), vocabulary.bytes(token).size());
  }
  Draft join(const Draft& first, const Draft& second) const;
  template <class... More>
  Draft join(const Draft& first, const Draft& second, const Draft& third,
             const More&... more) const {
    return join(first, join(second, third, more...));
  }
  Draft repeat(const Draft& draft, u64 times) const;
  // The option that takes the fewest tokens between two texts.
  const Draft& cheapest(std::span<const Draft> options, const Draft& before,
                        const Draft& after) const;
  // Keeps so many of those that have a spelling, the cheapest first.
  void keep_cheapest(std::vector<Draft>& options, std::size_t most) const;

  TokenCount count(const Draft& draft) const;
  // With `may_skip_space`, one space at the start is not part of the text.
  Plan spell(const Draft& draft, bool may_skip_space = false) const;
  std::string text_of(const Draft& draft) const;

  const Vocabulary& vocabulary;

 private:
  Plan spell(std::string_view text) const;
  TokenCount count(std::string_view text) const;
  Draft trimmed(Draft draft) const;
  Plan cut(std::string_view text, std::string* front, std::string* back) const;

  Tokens stop_tokens_;
  mutable Spellings spellings_;
};

}  // namespace mw
