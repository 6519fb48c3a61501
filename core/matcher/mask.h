// Works out which tokens a position allows, without looking at tokens one by one.
//
// Each lexeme under way gives its cached reach (lexeme/reach.h): the tokens that stay inside it,
// and the place in the trie where it can end. From there the parser's next terminals are asked in
// the same way, and so on until no token is that long. Literals are followed down the trie
// directly. The result is a recipe, a few shared sets and a short list, which is kept for the next
// time that the position comes up. No row of bits is stored for a state.
//
// The walk takes every key and item that ends in it to be new. The tokens for which that may be
// wrong are few, as they must follow a remembered string or end a whole item, and it lists them as
// doubtful, for the scanner to try.
#pragma once

#include "matcher/repeats.h"
#include "matcher/search.h"

namespace mw {

// Its spans last until the next recipe is made.
struct Recipe {
  std::span<const Reach* const> reaches;
  Words tokens;
  Words doubtful;
  Cost cost;  // of finishing after any of its tokens, if priced
};

// The tokens that take `thread` from `place` to their own end.
struct Part {
  Thread thread;
  Place place;
  const Reach* reach;  // null for literals
  Cost inside;         // bounds the bytes that the lexeme then still takes
  bool from_root;
};

class MaskWalk {
 public:
  MaskWalk(Scanner& scanner, Search& search, bool priced)
      : scanner_(scanner),
        parser_(scanner.parser),
        trie_(scanner.vocabulary.trie()),
        search_(search),
        repeats_(scanner),
        priced_(priced) {}

  Recipe recipe(const Position& position, std::string& text);
  // Also lists the parts, and counts as doubtful every token that follows a remembered string.
  Recipe recipe_in_parts(const Position& position, std::string& text, std::vector<Part>& parts);

 private:
  struct Stored {
    u32 reaches, reaches_end, tokens, tokens_end, doubtful, doubtful_end;
    Cost cost;
  };

  // What the bytes of the token so far mean for an item that must not repeat.
  struct Trust {
    u32 fresh_at;
    u32 open_risk = 0;  // of the item under way, if it may still be a repeat
    bool doubtful = false;
  };

  bool describe(const Position& position);
  Stored walk(const Position& position, std::string& text);
  Recipe view(const Stored& stored) const;

  void enter(SetId set, Place place, Trust trust);
  void visit(const Thread& thread, Place place, Trust trust, bool from_root);
  void visit_lexeme(const Thread& thread, Place place, Trust trust, bool from_root);
  void visit_literals(ExpectId expect, LiteralCursor cursor, Place place, Trust trust);
  void add(Words tokens, bool doubtful);
  void add(const Reach& reach, bool doubtful);
  const Reach& reach_of(const Thread& thread, Place place);

  Scanner& scanner_;
  Parser& parser_;
  const Trie& trie_;
  Search& search_;
  RepeatFinder repeats_;
  bool priced_;

  Interner keys_;
  std::vector<Stored> stored_;
  std::vector<const Reach*> reaches_;
  std::vector<TokenId> tokens_;
  std::vector<TokenId> doubtful_;
  Stored kept_{};  // the last stored recipe; whatever lies after it is dropped

  std::vector<u32> key_;
  FlatMap<std::array<u64, 3>, bool> entered_;
  u32 entries_ = 0;
  std::string* text_ = nullptr;
  std::vector<Part>* parts_ = nullptr;
  Cost cost_ = 0;
};

// These set bits in a row of at least the vocabulary's width.
void add_reach(u32* row, const Reach& reach, u32 words);
void add_token_set(u32* row, const TokenSet& set, const Vocabulary& vocabulary);
// Writes all `words`.
void write_recipe(u32* row, const Recipe& recipe, u32 words);

}  // namespace mw
