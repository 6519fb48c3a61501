// Keeps a sequence able to finish in the tokens that it has left.
//
// The invariant: either the position's cost in bytes fits, since any byte of the alphabet is at
// most one token, or there is a plan, a list of real tokens that finishes the text and fits. While
// the cost after every allowed token fits, the budget is one comparison. Otherwise a token stays
// allowed if a plan is found from where it leads.
// The plan in hand always gives one such token, so no mask is empty.
//
// Where a byte may have no token that can be used (see `Scanner::needs_plans`) only plans count,
// and every matcher has a budget, however large.
#pragma once

#include "matcher/mask.h"
#include "matcher/planner.h"

namespace mw {

class Budget {
 public:
  Budget(Scanner& scanner, const Search& search, Planner& planner, MaskWalk& walk)
      : scanner_(scanner),
        search_(search),
        planner_(planner),
        walk_(walk),
        vocabulary_(scanner.vocabulary) {}

  // Whether a cost in bytes is sure to fit in so many tokens.
  bool fits(Cost bytes, Cost limit) const { return bytes <= (scanner_.needs_plans ? 0 : limit); }

  // Whether any token that the position allows may leave more to do than `limit`.
  bool is_tight(const Position& position, const Recipe& recipe, Cost limit);

  // `plan` is the position's, and is found if it is missing. `limit` tokens may follow the next.
  // These two leave `text` as it was.
  //
  // Takes from a row the tokens that cannot finish in time.
  void restrict(u32* row, const Position& position, std::string& text, Plan& plan, Cost limit);
  // Nothing if a token that the grammar allows cannot finish in time. Otherwise the plan after it,
  // which is missing if the cost in bytes fits.
  std::optional<Plan> admit(TokenId token, const Position& position, std::string& text, Plan& plan,
                            Cost limit);

  // The fewest bytes are not always the fewest tokens. This follows a short plan, and wherever
  // another token leads to a shorter one, turns that way.
  Plan shorten(Position position, std::string& text, Plan plan);

 private:
  enum class Verdict { kFits, kTooLong, kUndecided };

  bool fits_whole(const Part& part, Cost limit);
  Verdict judge(const Part& part, Thread thread, Cost limit);
  Words closing_tokens(const Part& part) const;
  void record(TokenId token, Verdict verdict);
  void keep_fitting(const Part& part, NodeId node, const Thread& thread, Cost limit);
  void keep_fitting_in_loop(const Part& part, Cost limit);
  std::optional<Plan> decide(TokenId token, const Position& position, std::string& text,
                             const Plan& plan, Cost limit, bool may_search = true);
  Plan shorter_by_one_token(const Position& position, std::string& text, Plan plan);
  bool finishes(Position position, std::string& text, Plan plan);

  Scanner& scanner_;
  const Search& search_;
  Planner& planner_;
  MaskWalk& walk_;
  const Vocabulary& vocabulary_;

  std::vector<Part> parts_;
  Bits kept_;
  std::vector<TokenId> undecided_;
  // The last thread judged, since neighbours in the trie tend to agree.
  std::array<u64, 3> last_key_{};
  Verdict last_verdict_{};
};

}  // namespace mw
