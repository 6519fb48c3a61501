// Finds the tokens that a state allows, in the manner of mask/walk.h.
//
// A lexeme gives its cached reach, and a list is followed down the trie once for each place. What
// follows an open name depends on its text, so each trie node where one ends before another byte
// is looked at. Most of them end a name that nothing has mentioned, and go on as one place.
#pragma once

#include "names/strands.h"

namespace mw::names {

// What a list of words does to the tokens below a place.
struct ListWalk {
  std::vector<TokenId> tokens;
  std::vector<LiteralCursor> cursors;       // after each of them
  std::vector<std::pair<u32, Place>> ends;  // words, and where a token goes on after them
};

// The tokens that end within one strand.
struct Piece {
  Strand strand;
  Place place;
  const Reach* reach = nullptr;
  const ListWalk* walk = nullptr;
  std::optional<Stop> stop{};  // of a name that ends with the tokens at `place`
};

class Spreader {
 public:
  Spreader(Strands& source, const Vocabulary& tokens)
      : strands(source), vocabulary(tokens), trie_(tokens.trie()), language_(source.language) {}

  // A point at which words begin. At an exit, the whole terminal might end instead.
  struct Entry {
    u32 point, bar;
    Place place;
    bool is_exit;
  };

  // Spreads the words under way, and gives the entries that follow them.
  std::vector<Entry> run_words(u32 state, Place place, bool is_followed);
  // The same for the words that begin at those entries.
  std::vector<Entry> run_once(std::span<const Entry> entries);
  // Spreads those entries and all that follow them.
  void run_to_end(std::span<const Entry> entries);

  // Of the latest run.
  const Spread& spread() const { return spread_; }
  std::span<const Piece> pieces() const { return pieces_; }
  // From a point with no scope: where the finisher must get on from, for all its words to be
  // allowed; and the entries that have turns.
  const std::vector<Config>& anchors() const { return anchors_; }
  const std::vector<Entry>& turns() const { return turns_; }
  bool depends_on_names() const { return strands.offers.scout.name_uses != name_uses_; }

  // No token whose next byte is in the bar.
  const ListWalk& walk(const WordList& list, LiteralCursor cursor, Place place, u32 bar);

  std::size_t bytes() const { return bytes_ + account_.bytes() + walk_index_.bytes(); }

  Strands& strands;
  const Vocabulary& vocabulary;
  // Those that a token has been seen to hold whole, with more after them.
  FlatMap<u64, bool> names_in_tokens;

 private:
  // A node at which a name can end, with the bytes that lead there.
  struct Exit {
    NodeId node;
    std::string_view text;
    bool has_name_below;
    Name name = kNoName;  // if the text is a whole name
  };

  struct Exits {
    std::vector<Exit> all;
    std::size_t longest = 0;
    Place common;  // those of bare names, but for the shortest and those with a name below
    std::unique_ptr<Frontier> frontier;
  };

  void clear();
  void enter(const Stop& stop, Place place, bool is_exit = true);
  void go_on(const Entry& entry);
  void visit(const Strand& strand, Place place, u32 bar);
  void anchor(const Strand& strand);
  void end_names(const Strand& strand, Place place, const Reach& reach);
  bool is_ordinary(const Exit& exit, std::string& lowered, std::span<const Name> mentioned);
  const Exits& exits(const Strand& strand, Place place, const Reach& reach);
  void add_exits(const Strand& strand, Place place, NodeId node, bool is_past,
                 std::vector<Exit>& found) const;
  void add_exits(const Strand& strand, Place place, std::string_view path,
                 std::vector<Exit>& found) const;
  void follow(const WordList& list, LiteralCursor cursor, Place place, u32 bar, ListWalk& found);

  const Trie& trie_;
  const Language& language_;
  bool is_followed_ = false;
  u64 name_uses_ = 0;
  Spread spread_;
  std::vector<Piece> pieces_;
  std::vector<Entry> agenda_, turns_;
  std::vector<Config> anchors_;
  FlatMap<std::array<u64, 2>, bool> entered_;
  std::deque<ListWalk> walks_;
  FlatMap<std::array<u64, 4>, const ListWalk*> walk_index_;
  StableMap<std::array<u64, 3>, Exits> exits_;
  Account account_;
  std::size_t bytes_ = 0;
};

}  // namespace mw::names
