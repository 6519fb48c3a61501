// Writes what is left of one rule or object, from the grammar's shape and with no parser.
//
// A rule follows its cheapest path. An object's owed members, and the owed items of a distinct
// array, are rows (budget/series.h), so they are summed and not written out. What fits none of
// these shapes is left to a search.
//
// Every result depends on its arguments alone, so what is remembered here changes no mask.
#pragma once

#include "budget/completer.h"
#include "budget/ending.h"
#include "budget/filler.h"
#include "budget/path.h"

namespace mw {

class Drafter {
 public:
  Drafter(Scanner& scanner, const Speller& speller, Filler& filler, Completer& completer)
      : scanner_(scanner),
        parser_(scanner.parser),
        grammar_(scanner.grammar()),
        speller_(speller),
        filler_(filler),
        completer_(completer),
        skips_long_ways_(grammar_.symbol_count() > kManySymbols &&
                         !speller.may_get_stuck(grammar_)) {}

  // To the end of the item's own rule or object.
  const Ending& rest(Item item);
  // The same from the end of a listed key that is expected. Nothing if only a search could tell.
  std::optional<Ending> rest_after_key(Item item, MemberId member);

  std::size_t entries() const { return rests_.size() + options_.size() + in_fewest_bytes_.size(); }

 private:
  // Symbols nested deeper than this are written in the fewest bytes: by the grammar's costs for so
  // many more levels, as a programming language has, and then by the search.
  using Depth = u32;
  static constexpr Depth kDepth = 10;
  static constexpr Depth kDepthInBytes = 48;
  // Of many, only so many of the shortest in bytes are weighed in tokens.
  static constexpr std::size_t kMostWeighed = 12;
  // In a larger grammar, weighing every way would draft thousands of rules for one mask.
  static constexpr u32 kManySymbols = 2000;

  using Key = std::array<u64, 2>;

  // How far an object has got.
  struct Object {
    SymbolId symbol;
    Progress progress;
    Seen seen;
  };

  // The members with which an object is closed.
  struct Closing {
    Bits listed;
    Stock* stock = nullptr;
    MemberId key_class = kNone;
    Bits unlisted{};
  };

  // A part of a JSON value: any text of a symbol, or one of these texts.
  struct Piece {
    SymbolId symbol;
    std::vector<std::string> texts{};
  };

  // In drafter.cpp.
  const std::vector<Draft>& options(SymbolId symbol, Depth depth);
  const Draft& text(SymbolId symbol, Depth depth);
  const Draft& in_fewest_bytes(SymbolId symbol, Depth depth);
  std::vector<Draft> literal_options(SymbolId symbol, std::size_t most);
  bool is_too_long_to_weigh(Cost bytes, Cost shortest) const {
    return skips_long_ways_ && bytes > plus(shortest, shortest, 1);
  }
  std::vector<Draft> rule_options(SymbolId symbol, Depth depth);
  std::vector<Rule::Edge> shortest_edges(const Rule& rule, u32 state) const;
  std::optional<Path> path(const Rule& rule, u32 state, u32 count, Depth depth);
  Draft along(std::span<const Rule::Edge> edges, Draft after, Depth depth);
  std::optional<Ending> rest_of_rule(SymbolId symbol, u32 state, u32 count, const Seen& seen,
                                     Depth depth);
  std::optional<Ending> with_distinct_items(SymbolId symbol, const Row& row, u32 count,
                                            const Seen& seen, Depth depth);

  // In drafter_objects.cpp.
  std::optional<Ending> rest_of_object(const Object& object, Phase phase, MemberId member,
                                       Depth depth);
  std::optional<Closing> closing(const Object& object, bool needs_member, Depth depth);
  bool add_optional_members(const Object& object, u32 count, Closing& closing, Depth depth);
  Series& members(SymbolId object, const Bits& wanted, Depth depth);
  Draft after_key(const ObjectShape& shape, MemberId member, Depth depth);
  Stock& key_stock(SymbolId object, MemberId member, u64 count, Depth depth);

  // In drafter_values.cpp.
  Stock& item_stock(SymbolId array, SymbolId item, const Draft& separator, u64 count, Depth depth);
  std::vector<std::string> values(SymbolId symbol, std::size_t count, Depth depth);
  std::vector<std::vector<Piece>> forms_of_rule(const Rule& rule, std::size_t count, Depth depth);
  std::vector<Piece> form_of_row(const Row& row, bool is_distinct, std::size_t count, Depth depth);
  std::vector<std::vector<Piece>> forms_of_object(SymbolId symbol, std::size_t count, Depth depth);
  void vary(std::span<const Piece> form, std::size_t count, Depth depth,
            std::vector<std::string>& found);

  Scanner& scanner_;
  Parser& parser_;
  const Grammar& grammar_;
  const Speller& speller_;
  Filler& filler_;
  Completer& completer_;
  const bool skips_long_ways_;

  StableMap<Key, Ending> rests_;
  StableMap<Key, std::vector<Draft>> options_;
  StableMap<Key, Draft> in_fewest_bytes_;
  StableMap<Key, Series> members_;
  StableMap<Key, Stock> stocks_;
};

}  // namespace mw
