// A recipe is a mask before it is bits: a few shared sets of tokens, and a short list.
#pragma once

#include "parser/scanner.h"

namespace mw {

struct Recipe {
  std::span<const Reach* const> reaches;
  Tokens tokens;
  // Those of its tokens that may not be allowed after all, for the scanner to try.
  Tokens doubtful;
};

// The lists of many recipes, one after another.
struct Ingredients {
  struct Sizes {
    u32 reaches = 0, tokens = 0, doubtful = 0;
  };

  Sizes sizes() const { return {size32(reaches), size32(tokens), size32(doubtful)}; }
  // It lasts until the lists change.
  Recipe between(Sizes begin, Sizes end) const {
    return {{reaches.data() + begin.reaches, reaches.data() + end.reaches},
            {tokens.data() + begin.tokens, tokens.data() + end.tokens},
            {doubtful.data() + begin.doubtful, doubtful.data() + end.doubtful}};
  }
  void truncate(Sizes sizes) {
    reaches.resize(sizes.reaches);
    tokens.resize(sizes.tokens);
    doubtful.resize(sizes.doubtful);
  }

  void add(Tokens more, bool is_doubtful) {
    for (const TokenId token : more) tokens.push_back(token);
    if (is_doubtful) doubtful.insert(doubtful.end(), more.begin(), more.end());
  }
  void add(const Reach& reach, bool is_doubtful, const Vocabulary& vocabulary) {
    if (reach.is_empty()) return;
    reaches.push_back(&reach);
    if (is_doubtful) doubt(reach, vocabulary);
  }
  void doubt(const Reach& reach, const Vocabulary& vocabulary);
  void keep_each_reach_once(Sizes from);

  std::vector<const Reach*> reaches;
  std::vector<TokenId> tokens;
  std::vector<TokenId> doubtful;
};

// A terminal under way, at a place in the token trie.
struct Visit {
  const Thread& thread;
  Place place;
  bool from_root;  // it has the tokens from their first byte on
};

// What a walk's guard says of a terminal's tokens.
template <class State>
struct Ruling {
  bool doubtful;  // those that end inside the terminal
  State after;    // for those that go past its end
};

// Sets bits in a row of at least the vocabulary's width.
void add_token_set(u32* row, const TokenSet& set, const Vocabulary& vocabulary);
// Writes all `words`.
void write_recipe(u32* row, const Recipe& recipe, u32 words);

}  // namespace mw
