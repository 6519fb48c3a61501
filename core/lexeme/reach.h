// What one lexeme, from one cursor, does to the tokens below one place in the trie: which of them
// end inside it, and at which nodes it can end with bytes left over. It depends on no grammar, so
// it is cached with the lexeme, and a mask is a union of a few of these.
//
// A wide state would need a walk over the whole trie. Instead a cover is found: characters such
// that any short text over them keeps the state alive. The tokens made of those alone come from a
// table, and the walk enters only subtrees that hold something else that may matter. A poor cover
// costs time, never correctness. Outside the cover, a subtree whose bytes all leave the state as it
// is gives its tokens without a step for each.
#pragma once

#include "vocabulary/place.h"

namespace mw {

class Lexeme;
struct Cursor;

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
  std::unique_ptr<Frontier> frontier;
};

// Where each class's characters lie among the byte groups.
struct ClassGroups {
  std::vector<Groups> of_class;
  Groups foreign;  // groups with a character that cannot stand as itself
};

struct Cover {
  Groups groups;
  std::shared_ptr<const Slice> slice;
  u32 length = 0;            // texts over the groups are alive up to this many characters
  bool dead_beyond = false;  // and all longer ones are of no interest
  Groups others;             // what else may be taken after such a text
  u32 chars_left = 0;        // the most that such a text leaves to do
  u32 span = 0;
};

// Sets the bits of the tokens inside.
void add_reach(u32* row, const Reach& reach, u32 words);
bool have_same_tokens(const Reach& a, const Reach& b, const Vocabulary& vocabulary);
// A copy that shares the other's row and exits.
std::unique_ptr<Reach> refer_to(const Reach& other, Account& account);

ClassGroups group_classes(const Lexeme& lexeme);
// Whether about as many characters as there are letters may come next.
bool is_wide(Lexeme& lexeme, const Cursor& cursor);

std::optional<Cover> find_cover(Lexeme& lexeme, const ClassGroups& groups, const Cursor& cursor,
                                const Vocabulary& vocabulary, bool last);

std::unique_ptr<Reach> walk_reach(Lexeme& lexeme, const Cursor& cursor, Place place,
                                  const Vocabulary& vocabulary, bool last,
                                  const std::optional<Cover>& cover);

}  // namespace mw
