// Finishes a text token by token, for vocabularies in which some characters occur only inside
// longer tokens. There the shortest completion may have no spelling although a longer one has.
#pragma once

#include "matcher/scanner.h"

namespace mw {

class TokenSearch {
 public:
  explicit TokenSearch(Scanner& scanner) : scanner_(scanner) {}

  // Nothing if there is no way, or none among the first few hundred positions tried.
  std::optional<std::vector<TokenId>> finish(const Position& position, const std::string& text);

 private:
  struct Visit {
    Position position;
    std::string text;
    u32 parent;
    TokenId token;
  };

  std::optional<std::vector<TokenId>> explore(const Position& position, const std::string& text);
  void add_tokens_below(NodeId node, const Visit& from);
  u64 fingerprint(const Position& position, std::string_view text) const;

  Scanner& scanner_;
  FlatMap<u64, std::optional<std::vector<TokenId>>> answers_;
  std::vector<Visit> visits_;
  FlatMap<u64, bool> met_;
};

}  // namespace mw
