// Keeps a sequence able to finish in the tokens that it has left.
//
// The invariant: either the position's cost in bytes fits, since any byte of the alphabet is at
// most one token, or there is a plan, a list of real tokens that finishes the text and fits. While
// the cost after every allowed token fits, the budget is one comparison. Otherwise a token stays
// allowed if a plan is found from where it leads.
// The plan in hand always gives one such token, so no mask is empty.
//
// Where a byte may have no token that can be used (see `Speller::may_get_stuck`) only plans count,
// and every matcher has a budget, however large.
#pragma once

#include "budget/planner.h"
#include "budget/sinks.h"
#include "mask/recipe_book.h"
#include "unique/guard.h"

namespace mw {

class Budget {
 public:
  // `guard` doubts dead ends, and `thorough_guard` lookalikes.
  Budget(Scanner& scanner, Prices& prices, RepeatGuard& guard, RepeatGuard thorough_guard,
         Speller speller, TokenCount max_tokens)
      : scanner_(scanner),
        prices_(prices),
        vocabulary_(scanner.vocabulary),
        speller_(speller),
        needs_plans_(speller.may_get_stuck(scanner.grammar())),
        max_tokens_(max_tokens),
        planner_(scanner, prices, speller_, max_tokens),
        recipes_(scanner, guard, {prices}),
        thorough_guard_(std::move(thorough_guard)),
        walk_(scanner, thorough_guard_, listed_, ingredients_) {}

  TokenCount max_tokens() const { return max_tokens_; }
  // The plan at the start, which is missing if the cost in bytes fits. Throws if nothing fits.
  Plan begin(const Position& position, std::string& text);

  // The position's recipe, with the most that finishing can cost after any of its tokens.
  auto priced_recipe(const Position& position, std::string& text) {
    return recipes_.find(position, text);
  }
  // Whether any token that the position allows may leave more to do than `limit`.
  bool is_tight(const Position& position, Cost dearest, TokenCount limit);

  // `plan` is the position's, and is found if it is missing. `limit` tokens may follow the next.
  // These two leave `text` as it was.
  //
  // Takes from a row the tokens that cannot finish in time.
  void restrict(u32* row, const Position& position, std::string& text, Plan& plan,
                TokenCount limit);
  // Nothing if a token that the grammar allows cannot finish in time. Otherwise the plan after it,
  // which is missing if the cost in bytes fits.
  std::optional<Plan> admit(TokenId token, const Position& position, std::string& text, Plan& plan,
                            TokenCount limit);

 private:
  enum class Verdict { kFits, kTooLong, kUndecided };

  // Whether a cost in bytes is sure to fit in so many tokens.
  bool fits(Cost bytes, TokenCount limit) const { return bytes <= (needs_plans_ ? 0 : limit); }
  // Lists the position's parts, and gives its doubtful tokens.
  Tokens list_parts(const Position& position, std::string& text);
  // The fewest bytes are not always the fewest tokens. This follows a short plan, and wherever
  // another token leads to a shorter one, turns that way.
  Plan shorten(Position position, std::string& text, Plan plan);
  bool fits_whole(const Part& part, TokenCount limit);
  Verdict judge(const Part& part, Thread thread, TokenCount limit);
  Tokens closing_tokens(const Part& part) const;
  void record(TokenId token, Verdict verdict);
  void keep_fitting(const Part& part, NodeId node, const Thread& thread, TokenCount limit);
  void keep_fitting_in_loop(const Part& part, TokenCount limit);
  std::optional<Plan> decide(TokenId token, const Position& position, std::string& text,
                             const Plan& plan, TokenCount limit, bool may_search = true);
  Plan shorter_by_one_token(const Position& position, std::string& text, Plan plan);
  bool finishes(Position position, std::string& text, Plan plan);

  Scanner& scanner_;
  Prices& prices_;
  const Vocabulary& vocabulary_;
  Speller speller_;
  bool needs_plans_;
  TokenCount max_tokens_;
  Planner planner_;
  RecipeBook<RepeatGuard, DearestToken> recipes_;

  RepeatGuard thorough_guard_;
  PartList listed_;
  Ingredients ingredients_;
  Walk<RepeatGuard, PartList> walk_;

  Bits kept_;
  std::vector<TokenId> undecided_;
  // The last thread judged, since neighbours in the trie tend to agree.
  std::array<u64, 3> last_key_{};
  Verdict last_verdict_{};
};

}  // namespace mw
