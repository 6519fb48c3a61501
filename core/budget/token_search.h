// Finishes a text token by token, for vocabularies in which some characters occur only inside
// longer tokens. There the shortest completion may have no spelling although a longer one has.
#pragma once

#include "budget/speller.h"
#include "search/prices.h"

namespace mw {

class TokenSearch {
 public:
  TokenSearch(Scanner& scanner, Prices& prices, const Speller& speller)
      : scanner_(scanner), prices_(prices), speller_(speller) {}

  // Nothing if there is no way, or none among the first few hundred positions tried.
  std::optional<std::vector<TokenId>> finish(const Position& position, const std::string& text);

 private:
  struct Trial {
    Position position;
    std::string text;
    u32 parent;
    TokenId token;
  };

  std::optional<std::vector<TokenId>> explore(const Position& position, const std::string& text);
  void add_tokens_below(NodeId node, const Trial& from);
  u64 fingerprint(const Position& position, std::string_view text) const;

  Scanner& scanner_;
  Prices& prices_;
  const Speller& speller_;
  FlatMap<u64, std::optional<std::vector<TokenId>>> answers_;
  std::vector<Trial> trials_;
  FlatMap<u64, bool> met_;
};

}  // namespace mw
