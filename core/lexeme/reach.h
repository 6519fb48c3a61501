// What one lexeme, from one cursor, does to the tokens below one place in the trie: which of them
// end inside it, and at which nodes it can end with bytes left over. Of a grammar it depends on
// the sequel alone, so it is cached with the lexeme, and a mask is a union of a few of these.
#pragma once

#include "lexeme/cover.h"
#include "vocabulary/place.h"

namespace mw {

struct Reach {
  using Key = std::array<u64, 3>;

  bool is_wide() const { return base || !dense.empty(); }
  bool is_empty() const { return !is_wide() && tokens.empty(); }

  Key key;
  // The tokens inside are: `dense`, or those in both `base` and `short_enough`; and `tokens`.
  const Bits* base = nullptr;
  const Bits* short_enough = nullptr;
  std::vector<TokenId> tokens;
  // A token that ends with a closing quote belongs to the exits, and is not inside.
  Place exits;
  u32 span = 0;        // the most characters that a token takes and then still needs
  u32 chars_left = 0;  // the most that one still needs
  bool splits_characters = false;
  Bits dense;
  std::shared_ptr<const Slice> slice;  // that `base` belongs to
  std::unique_ptr<Frontier> frontier;
};

// Sets the bits of the tokens inside.
void add_reach(u32* row, const Reach& reach, u32 words);
bool have_same_tokens(const Reach& a, const Reach& b, const Vocabulary& vocabulary);
// A copy that shares the other's row and exits.
std::unique_ptr<Reach> refer_to(const Reach& other, Account& account);

// The tokens of them all, and no exits. It may share a row with one of them.
std::unique_ptr<Reach> unite_reaches(std::span<const Reach* const> reaches,
                                     std::vector<TokenId> tokens, const Vocabulary& vocabulary,
                                     Account& account);

// For whoever makes one. `settle` gives it its final form, once its lists are complete.
void make_dense(Reach& reach, const Vocabulary& vocabulary);
void settle(Reach& reach, const Vocabulary& vocabulary);
void charge(const Reach& reach, Account& account);

// In reach_walk.cpp.
std::unique_ptr<Reach> walk_reach(Lexeme& lexeme, const Cursor& cursor, Place place,
                                  const Vocabulary& vocabulary, const Sequel& sequel);

}  // namespace mw
