// Finds the tokens that could make a string a repeat: of a listed key, of an earlier key, or of a
// string in an earlier item. It follows those strings down the token trie, so it touches a few
// nodes where the string's own mask has a hundred thousand tokens.
#pragma once

#include "parser/scanner.h"

namespace mw {

// Which tokens need a closer look.
enum class Doubt {
  // Those that may be bound to repeat a value. One that stays inside a string which can go on for
  // ever is not.
  kDeadEnds,
  // All that follow a known string, unless a quote would end it as a new one, and all that a number
  // could not end after.
  kLookalikes,
};

class RepeatFinder {
 public:
  RepeatFinder(Scanner& scanner, Doubt doubt)
      : scanner_(scanner),
        parser_(scanner.parser),
        strings_(scanner.parser.memory().strings()),
        trie_(scanner.vocabulary.trie()),
        thorough_(doubt == Doubt::kLookalikes) {}

  // `so_far` is the string's text from its quote. Gives, sorted, the nodes at which the string
  // would close as a key that cannot come, and adds to `doubtful` the tokens that need a closer
  // look.
  Nodes find(const Thread& thread, std::string_view so_far, Place place, bool in_item,
             std::vector<TokenId>& doubtful);

  // Adds to `doubtful` the tokens inside a number that may be bound to make it an earlier one.
  // There are fewer than `earlier` of those.
  void find_in_number(const Thread& thread, std::string_view so_far, Place place, u64 earlier,
                      std::vector<TokenId>& doubtful);

 private:
  void follow_number(NodeId node, const Cursor& cursor, std::string& text, u64 earlier);
  bool has_room(const Cursor& cursor, std::size_t length, u64 earlier);
  // Moves on by a byte and lists the tokens there. False if nothing more can matter that way.
  bool descend(Place& place, Cursor& cursor, u8 byte, bool is_whole_string = true);
  void follow_keys(const Literals& keys, LiteralCursor key, Place place, const Cursor& cursor);
  void follow_known(u32 node, Place place, const Cursor& cursor);
  void follow_escape(u32 node, Place place, const Cursor& cursor);
  void doubt_all(Place place, const Cursor& cursor);
  void forbid(Place closed);
  bool only_quotes_matter(const Cursor& cursor) const { return cursor.is_endless() && !thorough_; }

  Scanner& scanner_;
  const Parser& parser_;
  const KnownStrings& strings_;
  const Trie& trie_;
  bool thorough_;
  const Thread* thread_ = nullptr;
  bool in_item_ = false;
  std::vector<TokenId>* doubtful_ = nullptr;
  std::vector<NodeId> forbidden_;
  FlatMap<u64, bool> rooms_;
};

}  // namespace mw
