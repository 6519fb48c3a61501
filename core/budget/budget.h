// Keeps a sequence able to finish in the tokens that it has left.
//
// The invariant: either the position's cost in bytes fits, since any byte of the alphabet is at
// most one token, or there is a plan in hand, a list of real tokens that finishes the text and
// fits. While the cost after every allowed token fits, the budget is one comparison. Otherwise it
// is tight, and a token stays allowed if a plan from where it leads fits. The plan in hand always
// gives one such token, so no mask is empty.
//
// A tight mask is decided once, as a `Verdict`, and accepting a token reads that same verdict.
//
// Where a byte may have no token that can be used (see `Speller::may_get_stuck`) only plans count,
// and every matcher has a budget, however large.
#pragma once

#include "budget/auditor.h"
#include "budget/sieve.h"
#include "mask/recipe_book.h"
#include "unique/guard.h"

namespace mw {

// What a tight budget leaves of one mask.
struct Verdict {
  bool takes_nothing() const { return allowed.empty(); }

  Bits allowed;  // empty if it leaves the whole mask
  // The plans after those tokens that were judged one by one, sorted.
  std::vector<std::pair<TokenId, Plan>> plans;
  std::vector<Part> parts;  // of the mask
};

class Budget {
 public:
  // `guard` doubts dead ends, and `thorough_guard` lookalikes.
  Budget(Scanner& scanner, Prices& prices, RepeatGuard& guard, RepeatGuard thorough_guard,
         Tokens stop_tokens, TokenCount max_tokens)
      : scanner_(scanner),
        prices_(prices),
        vocabulary_(scanner.vocabulary),
        speller_(scanner.vocabulary, stop_tokens),
        trusts_bytes_(!speller_.may_get_stuck(scanner.grammar())),
        max_tokens_(max_tokens),
        recipes_(scanner, guard, {prices}),
        thorough_guard_(std::move(thorough_guard)),
        walk_(scanner, thorough_guard_, listed_, ingredients_),
        completer_(scanner, prices, speller_),
        auditor_(scanner, prices, speller_, completer_) {}

  TokenCount max_tokens() const { return max_tokens_; }
  // The plan at the start, which is missing if the cost in bytes fits. Throws if nothing fits.
  Plan begin(const Position& position, std::string& text);

  // The position's recipe, with the most that finishing can cost after any of its tokens.
  auto priced_recipe(const Position& position, std::string& text) {
    return recipes_.find(position, text);
  }
  // Whether any token that the position allows may leave more to do than `limit`.
  bool is_tight(const Position& position, Cost dearest, TokenCount limit);

  // `in_hand` is the position's plan, if it has one. `limit` tokens may follow the next. It
  // leaves `text` as it was.
  //
  // Which tokens of the position's mask can finish in time.
  Verdict judge(Words mask, const Position& position, std::string& text, const Plan& in_hand,
                TokenCount limit) {
    return judge(mask, true, position, text, in_hand, limit);
  }
  // For a token that the verdict allows. It may be missing if the cost in bytes fits.
  Plan plan_after(TokenId token, const Verdict& verdict, const Position& position,
                  const Position& after, TokenCount limit);

 private:
  bool fits(Cost bytes, TokenCount limit) const { return bytes <= (trusts_bytes_ ? limit : 0); }
  Planner& planner();
  // Lists the position's parts, and gives its doubtful tokens.
  Tokens list_parts(const Position& position, std::string& text);
  Verdict judge(Words row, bool is_mask, const Position& position, std::string& text,
                const Plan& in_hand, TokenCount limit);
  std::vector<TokenId> to_audit(Tokens doubtful, Sieve& sieve, const Position& position) const;
  std::vector<const Planned*> endings_after(TokenId token, std::span<const Part> parts,
                                            const Position& position, TokenCount limit);
  void audit(Verdict& verdict, Words row, Tokens tokens, const Position& position,
             std::string& text, TokenCount limit);
  std::optional<Plan> audit(TokenId token, const Position& position, const Position& after,
                            std::string& text, TokenCount limit);
  std::optional<std::string> key_of_blank(TokenId token, const Position& after);
  bool leaves_text(const Verdict& verdict) const;
  void allow_plan(Verdict& verdict, const Plan& plan) const;
  Plan shorten(Position position, std::string& text, Plan plan);
  Plan shorter_by_one_token(const Position& position, std::string& text, const Plan& plan);

  Scanner& scanner_;
  Prices& prices_;
  const Vocabulary& vocabulary_;
  Speller speller_;
  bool trusts_bytes_;
  TokenCount max_tokens_;
  RecipeBook<RepeatGuard, DearestToken> recipes_;

  RepeatGuard thorough_guard_;
  PartList listed_;
  Ingredients ingredients_;
  Walk<RepeatGuard, PartList> walk_;

  Completer completer_;
  Auditor auditor_;
  std::unique_ptr<Planner> planner_;
};

}  // namespace mw
