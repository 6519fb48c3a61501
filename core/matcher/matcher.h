// One sequence under a grammar: its text, and a short note of the position after each token.
//
// Forks share a workspace, which holds the parser's sets and the stored recipes, and take turns at
// its lock. Separate matchers share only lexemes, so they run in parallel. A call that throws
// leaves the matcher as it was.
#pragma once

#include "matcher/budget.h"

namespace mw {

class Matcher {
 public:
  Matcher(std::shared_ptr<const Grammar> grammar, std::shared_ptr<const Vocabulary> vocabulary,
          std::vector<TokenId> stop_tokens, bool leading_space, std::optional<u64> max_tokens);
  Matcher(const Matcher& other);

  const Vocabulary& vocabulary() const { return *shared_->vocabulary; }

  // The row must be at least as wide as the vocabulary, and is written whole.
  void fill(std::span<u32> row, bool with_budget = true);
  bool allows(TokenId token, bool with_budget = true);
  bool accept_all(Words tokens);
  std::size_t count_acceptable(Words tokens);
  // Takes as much as fits, and gives its length. Each byte must be the token of that number.
  std::size_t read_text(std::string_view text);
  void rollback(std::size_t count);
  void reset();
  bool is_complete();
  bool is_finished();
  // The latest that were accepted.
  std::vector<TokenId> tokens(std::size_t most);
  // A number of tokens in which the text can be finished.
  Cost tokens_to_finish();

  // The bytes that every valid text goes on with.
  std::string forced_bytes();
  // Like `count_acceptable`, but stops early when the tokens together pass a limit.
  std::size_t count_forced(Words tokens);
  // Whether an allowed token holds this tail of the forced bytes, and more.
  bool can_span(std::string_view tail);

 private:
  struct Workspace {
    Workspace(std::shared_ptr<const Grammar> grammar, std::shared_ptr<const Vocabulary> vocabulary,
              std::vector<TokenId> stop_tokens, std::optional<u64> max_tokens);

    std::mutex mutex;
    std::shared_ptr<const Grammar> grammar;
    std::shared_ptr<const Vocabulary> vocabulary;
    i64 states_left;
    Scanner scanner;
    std::optional<u64> max_tokens;
    Search search;
    MaskWalk walk;
    Planner planner;
    Budget budget;
    Position trial;
  };

  struct Step {
    TokenId token;
    u32 threads_end;
    u32 text_size;
    SetId boundary;
    u32 fresh_at;
    bool may_skip_space;
    bool finished;
    Plan plan;
  };

  // Holds the lock and the meter for one call.
  class Call;

  u64 tokens_left() const { return *shared_->max_tokens - (steps_.size() - 1); }
  void write_mask(std::span<u32> row, bool with_budget);
  bool is_named(TokenId token);
  bool try_token(TokenId token, bool tracked);
  bool accept(TokenId token, bool with_budget, bool tracked);
  std::size_t accept_prefix(Words tokens);
  void push(TokenId token, bool finished, Plan plan);
  void truncate(std::size_t steps);
  void advance_forced(Position& position);
  bool has_token_below(NodeId node, const Position& position);

  std::shared_ptr<Workspace> shared_;
  std::string text_;
  std::vector<Thread> threads_;
  std::vector<Step> steps_;
  Position position_;
  // What the budget does to the mask after so many steps. Accepting a token goes by it, so that the
  // two agree although plans are found by a heuristic.
  std::size_t judged_steps_ = 0;
  Bits tight_mask_;  // empty if the budget is loose
};

}  // namespace mw
