// Sorts the tokens of a mask by whether the planner's ending after them fits. It works through the
// walk's parts, and looks at single tokens only in a part that neither fits whole nor is a loop.
#pragma once

#include "budget/planner.h"
#include "budget/sinks.h"

namespace mw {

class Sieve {
 public:
  // `limit` tokens may follow the next. If `trusts_bytes`, no byte takes more than one token.
  Sieve(Scanner& scanner, Prices& prices, Planner& planner, TokenCount limit, bool trusts_bytes)
      : fitting(scanner.vocabulary.words()),
        unplanned(fitting),
        scanner_(scanner),
        prices_(prices),
        planner_(planner),
        vocabulary_(scanner.vocabulary),
        limit_(limit),
        trusts_bytes_(trusts_bytes) {}

  void sift(const Part& part);
  void sift(ExpectId id, const TokenSet& set);

  Bits fitting;
  // The planner has no ending after these, but a search may find one.
  Bits unplanned;

 private:
  Bits* row_for(TokenCount tokens, Cost bytes);
  Bits* row_for(const Thread& thread);
  bool fits_with_bytes(TokenCount tokens, Cost bytes) const {
    return trusts_bytes_ && bytes <= Filler::kMostCharacters && plus(tokens, bytes) <= limit_;
  }
  Tokens closing_tokens(const Part& part) const;
  void sift_alone(TokenId token, Thread thread);
  void sift_below(NodeId parent, const Thread& from);
  void sift_loop(const Part& part, const Thread& thread);

  Scanner& scanner_;
  Prices& prices_;
  Planner& planner_;
  const Vocabulary& vocabulary_;
  TokenCount limit_;
  bool trusts_bytes_;
  // The last thread judged, since neighbours in the trie tend to agree.
  std::array<u64, 3> last_key_{kNone};
  Bits* last_row_ = nullptr;
};

}  // namespace mw
