// Sorts the tokens of a mask by whether the planner's ending after them fits. It works through the
// walk's parts, and looks at single tokens only in a part that does not fit by its bytes.
//
// Nearly always all of them fit, so no row of bits is written until one is asked for.
#pragma once

#include "budget/planner.h"
#include "budget/sinks.h"

namespace mw {

class Sieve {
 public:
  // `limit` tokens may follow the next. If `trusts_bytes`, no byte takes more than one token.
  Sieve(Scanner& scanner, Prices& prices, Planner& planner, TokenCount limit, bool trusts_bytes)
      : scanner_(scanner),
        prices_(prices),
        planner_(planner),
        vocabulary_(scanner.vocabulary),
        limit_(limit),
        trusts_bytes_(trusts_bytes) {}

  void sift(const Part& part);
  void sift(ExpectId id, const TokenSet& set);

  bool all_fit() const { return all_fit_; }
  Bits fitting() const { return as_row(fitting_); }
  // The planner has no ending after these, but a search may find one.
  Bits unplanned() const { return as_row(unplanned_); }

  // Whether a token of the part fits whatever the text so far has been, and so needs no audit.
  static bool is_sure(const Part& part, const Planned& after, TokenCount limit) {
    return part.from_root && !part.reach && after.tokens <= limit && !after.ending.needs_audit();
  }
  std::vector<TokenId> sure;

 private:
  struct Heap {
    Ingredients found;
    std::vector<const TokenSet*> sets;
    Bits row;  // empty until it is needed
  };

  // The characters that leave a state as it is, and how many tokens are planned after it.
  struct Loops {
    Groups leaving;
    TokenCount tokens;
  };

  Bits as_row(const Heap& heap) const;
  u32* row_of(Heap& heap) const;
  const Planned& plan(const Thread& thread);
  Heap* heap_for(TokenCount tokens, Cost bytes);
  Heap* heap_for(const Thread& thread);
  bool fits_with_bytes(TokenCount tokens, Cost bytes) const {
    return trusts_bytes_ && bytes <= Filler::kMostCharacters && plus(tokens, bytes) <= limit_;
  }
  Tokens closing_tokens(const Part& part) const;
  void take_whole(const Part& part);
  bool fits_with_split(const Part& part, TokenCount tokens, Cost bytes);
  bool pair_tokens_fit(const Part& part);
  bool ragged_ends_fit(const Thread& thread);
  void sift_wide(const Part& part);
  void find_misfits(NodeId id, const Thread& from, std::vector<std::pair<TokenId, Heap*>>& misfits);
  TokenCount tokens_if_looping(NodeId id, const Thread& thread);
  Bits sift_ragged(const Part& part, const Thread& thread);
  void sift_token(TokenId token, const Thread& after, const Part& part);
  void sift_below(NodeId parent, const Thread& from, const Part& part);
  void sift_loop(const Part& part, const Thread& thread);

  Scanner& scanner_;
  Prices& prices_;
  Planner& planner_;
  const Vocabulary& vocabulary_;
  TokenCount limit_;
  bool trusts_bytes_;
  Heap fitting_, unplanned_;
  bool all_fit_ = true;
  FlatMap<u64, Loops> loops_;  // by state, of the part in hand
  // The last thread judged, since neighbours in the trie tend to agree.
  std::array<u64, 3> last_key_{kNone};
  const Planned* last_planned_ = nullptr;
};

}  // namespace mw
