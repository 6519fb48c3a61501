// Keeps a sequence able to finish in the tokens that it has left.
//
// The invariant: either the position's cost in bytes fits, since any byte of the alphabet is at
// most one token, or there is a plan, a list of real tokens that finishes the text and fits. While
// the cost after every allowed token fits, the budget is one comparison. Otherwise a token stays
// allowed if a plan is found from where it leads: the shortest completion, in the fewest tokens.
// The plan in hand always gives one such token, so no mask is empty.
//
// With an irregular alphabet a byte may have no token, so only plans count, and every matcher has a
// budget, however large.
#pragma once

#include "matcher/mask.h"
#include "matcher/token_search.h"

namespace mw {

class Plan {
 public:
  Plan() = default;
  explicit Plan(std::vector<TokenId> tokens)
      : tokens_(std::make_shared<const std::vector<TokenId>>(std::move(tokens))) {}

  explicit operator bool() const { return tokens_ != nullptr; }
  Words tokens() const { return tokens_ ? Words(*tokens_).subspan(taken_) : Words(); }
  Cost size() const { return tokens_ ? tokens().size() : kImpossible; }
  Plan rest() const {
    Plan plan = *this;
    ++plan.taken_;
    return plan;
  }

 private:
  std::shared_ptr<const std::vector<TokenId>> tokens_;
  std::size_t taken_ = 0;
};

class Budget {
 public:
  // Longer completions are not searched for; only their cost in bytes vouches for them.
  static constexpr std::size_t kLongestCompletion = 1 << 18;

  Budget(Scanner& scanner, Search& search, MaskWalk& walk, u64 max_tokens);

  // Whether a cost in bytes is sure to fit in so many tokens.
  bool fits(Cost bytes, Cost limit) const {
    return bytes <= (vocabulary_.alphabet().is_irregular ? 0 : limit);
  }
  // The best plan found from a position. All of these leave `text` as it was.
  Plan plan(const Position& position, std::string& text,
            std::size_t max_bytes = kLongestCompletion);
  // Whether any token that the position allows may leave more to do than `limit`.
  bool is_tight(const Position& position, const Recipe& recipe, Cost limit);

  // `plan` is the position's, and is found if it is missing. `limit` tokens may follow the next.
  // Takes from a row the tokens that cannot finish in time.
  void restrict(u32* row, const Position& position, std::string& text, Plan& plan, Cost limit);
  // Nothing if a token that the grammar allows cannot finish in time. Otherwise the plan after it,
  // which is missing if the cost in bytes fits.
  std::optional<Plan> admit(TokenId token, const Position& position, std::string& text, Plan& plan,
                            Cost limit);

 private:
  enum class Verdict { kFits, kTooLong, kUndecided };

  struct Found {
    Plan plan;
    bool depends_on_text = false;
    bool has_no_spelling = false;
  };

  Plan tokenize(const std::optional<Completion>& completion, bool may_skip_space) const;
  Found plan_without_text(const Search::Origin& origin);
  bool fits_whole(const Part& part, Cost limit);
  Verdict judge(const Part& part, Thread thread, Cost limit);
  Words closing_tokens(const Part& part) const;
  void record(TokenId token, Verdict verdict);
  void keep_fitting(const Part& part, NodeId node, const Thread& thread, Cost limit);
  void keep_fitting_in_loop(const Part& part, Cost limit);
  std::optional<Plan> decide(TokenId token, const Position& position, std::string& text,
                             const Plan& plan, Cost limit);
  bool finishes(Position position, std::string& text, const Plan& plan);

  Scanner& scanner_;
  Search& search_;
  MaskWalk& walk_;
  const Vocabulary& vocabulary_;
  std::size_t max_bytes_;
  TokenSearch token_search_{scanner_};
  FlatMap<std::array<u64, 3>, Found> plans_;
  std::size_t planned_tokens_ = 0;

  std::vector<Part> parts_;
  Bits kept_;
  std::vector<TokenId> undecided_;
  // The last thread judged, since neighbours in the trie tend to agree.
  std::array<u64, 3> last_key_{};
  Verdict last_verdict_{};
};

}  // namespace mw
