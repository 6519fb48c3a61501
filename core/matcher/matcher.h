// One sequence under a grammar.
//
// Forks share a workspace, which holds the parser's sets and the stored recipes, and take turns at
// one lock. Separate matchers share only lexemes and their grammar's atlas, so they mostly run in
// parallel. A call that throws leaves the matcher as it was.
#pragma once

#include "budget/budget.h"
#include "matcher/history.h"

namespace mw {

class Matcher {
 public:
  Matcher(std::shared_ptr<const Grammar> grammar, std::shared_ptr<const Vocabulary> vocabulary,
          std::vector<TokenId> stop_tokens, bool leading_space, std::optional<u64> max_tokens);
  Matcher(const Matcher& other);
  ~Matcher();

  const Vocabulary& vocabulary() const { return vocabulary_; }

  // The row must be at least as wide as the vocabulary, and is written whole.
  void fill(std::span<u32> row, bool with_budget = true);
  // False is quick, and means that the budget takes nothing from the next mask.
  bool is_budget_tight();
  bool allows(TokenId token);
  bool accept_all(Tokens tokens);
  std::size_t count_acceptable(Tokens tokens);
  // Takes as much as fits, and gives its length. Each byte must be the token of that number.
  std::size_t read_text(std::string_view text);
  void rollback(std::size_t count);
  void reset();
  bool is_complete();
  bool is_finished();
  // The latest that were accepted.
  std::vector<TokenId> tokens(std::size_t most);

  // In forced.cpp.
  //
  // The bytes that every valid text goes on with.
  std::string forced_bytes();
  // Like `count_acceptable`, but stops early when the tokens together pass a limit.
  std::size_t count_forced(Tokens tokens);
  // Whether an allowed token holds this tail of the forced bytes, and more.
  bool can_span(std::string_view tail);

 private:
  struct Workspace {
    Workspace(std::shared_ptr<const Grammar> grammar, std::shared_ptr<const Vocabulary> vocabulary,
              std::vector<TokenId> stop_tokens, std::optional<u64> max_tokens);

    std::shared_ptr<const Grammar> grammar;
    std::shared_ptr<const Vocabulary> vocabulary;
    i64 states_left;
    std::vector<TokenId> stop_tokens;
    std::optional<u64> max_tokens;
    // Once the parser holds more than this, its matchers move on. See renewal.cpp.
    std::size_t renewal_bytes;
    std::weak_ptr<Workspace> successor;
    Scanner scanner;
    Prices prices;
    Novelty novelty;
    Viability viability;
    RepeatGuard guard;
    RecipeBook<RepeatGuard, NoSink> recipes;
    std::unique_ptr<Budget> budget;
    Position trial;
  };

  // Holds the lock and the meter for one call.
  class Turn {
   public:
    explicit Turn(Matcher& matcher, bool may_renew = false)
        : lock_(*matcher.mutex_), meter_(matcher.begin_turn(may_renew)) {}

   private:
    std::lock_guard<std::mutex> lock_;
    Meter meter_;
  };

  // Takes back the tokens that are accepted while it lives, unless they are kept.
  class Attempt {
   public:
    explicit Attempt(Matcher& matcher) : matcher_(matcher), steps_(matcher.history_.size()) {}
    ~Attempt() { matcher_.truncate(steps_); }

    std::size_t taken() const { return matcher_.history_.size() - steps_; }
    std::size_t keep() {
      return matcher_.history_.size() - std::exchange(steps_, matcher_.history_.size());
    }

   private:
    Matcher& matcher_;
    std::size_t steps_;
  };

  Meter begin_turn(bool may_renew) {
    if (may_renew && shared_->scanner.parser.bytes() > shared_->renewal_bytes) renew();
    return {"mask_work", work_limit(), shared_->states_left};
  }
  void renew();
  i64 work_limit() const { return shared_->grammar->limits().mask_work; }
  TokenCount tokens_left() const { return shared_->budget->max_tokens() - (history_.size() - 1); }
  bool is_narrowed() const { return verdict_ && !verdict_->takes_nothing(); }
  void write_mask(std::span<u32> row, bool with_budget);
  bool is_stop(TokenId token) const;
  bool is_named(TokenId token);
  bool try_token(TokenId token, bool learns);
  bool accept(TokenId token, bool with_budget, bool learns);
  bool accept_each(Tokens tokens);
  void truncate(std::size_t steps);
  void advance_forced(Position& position);
  bool has_token_below(NodeId node, const Position& position);

  const Vocabulary& vocabulary_;
  std::shared_ptr<std::mutex> mutex_;
  std::shared_ptr<Workspace> shared_;
  History history_;
  Position position_;
  // What the budget does to the mask after so many steps. Accepting a token goes by it.
  std::size_t judged_steps_ = 0;
  std::shared_ptr<const Verdict> verdict_;  // null if the budget is loose
};

}  // namespace mw
