// A wide state would need a walk over the whole trie. Instead a cover is found: characters such
// that any short text over them keeps the state alive. The tokens made of those alone come from a
// table, and the walk enters only subtrees that hold something else that may matter. A poor cover
// costs time, never correctness.
#pragma once

#include "lexeme/sequel.h"
#include "vocabulary/vocabulary.h"

namespace mw {

class Lexeme;
struct CharState;
struct Cursor;

// Where each class's characters lie among the byte groups.
struct ClassGroups {
  std::vector<Groups> of_class;
  Groups foreign;  // groups with a character that cannot stand as itself
};

struct Cover {
  // Few tokens are longer, so a cover of this length is nearly as good as an endless one.
  static constexpr u32 kAmpleLength = 20;

  bool is_ample() const { return length >= kAmpleLength || dead_beyond; }

  Groups groups;
  std::shared_ptr<const Slice> slice;
  u32 length = 0;            // texts over the groups are alive up to this many characters
  bool dead_beyond = false;  // and all longer ones are of no interest
  Groups others;             // what else may be taken after such a text
  bool hides_leads = false;  // `others` leaves out those that the sequel does not want
  u32 chars_left = 0;        // the most that such a text leaves to do
  u32 span = 0;
};

ClassGroups group_classes(const Lexeme& lexeme);
// The characters beyond ASCII that it can take first, or after word characters alone. Or more.
Groups leads_after_word(Lexeme& lexeme, Groups known);
// Those with a character that does not lead back to the state.
Groups groups_leaving(Lexeme& lexeme, const CharState* state);
// Whether about as many characters as there are letters may come next.
bool is_wide(Lexeme& lexeme, const Cursor& cursor);

// For whole tokens or, given the groups of a first character, for what follows it in a token.
std::optional<Cover> find_cover(Lexeme& lexeme, const Cursor& cursor, const Vocabulary& vocabulary,
                                const Sequel& sequel, std::optional<Groups> after = {});

}  // namespace mw
