// Finds plans: the shortest completion in bytes, spelled in the fewest tokens.
//
// Completions from nearby states soon run together. So each plan leaves its tail at the sets that
// it passes between two tokens, and a later search stops at one of those. A plan then costs about
// the same however long the rest of the text is.
#pragma once

#include "budget/completer.h"
#include "budget/token_search.h"

namespace mw {

class Planner {
 public:
  // A plan that was made without seeing the text so far.
  struct BlindPlan {
    Plan plan;
    // It holds values that had to differ from one whose text was not known.
    bool depends_on_text = false;
    bool has_no_spelling = false;
  };

  Planner(Scanner& scanner, Prices& prices, const Speller& speller, u64 max_tokens);

  // Leaves `text` as it was. Looks only as far as `max_tokens` could reach, unless `far`.
  Plan plan(const Position& position, std::string& text, bool far = false);
  // Takes the key or item under way to be new. For a thread, the plan is never longer than the rest
  // of its lexeme in bytes and the stored plan after it.
  BlindPlan plan_without_text(const Origin& origin);
  // Drops the stored plans if there are too many. A mask and the token after it rely on the same.
  void make_room();
  u64 failed_moves() const { return completer_.failed_moves(); }

 private:
  using Key = std::array<u64, 3>;
  static Key key_of(SetId set) { return {pack(1, set)}; }

  Plan spell(const Completion& completion, bool may_skip_space);
  void leave_tails(const Completion& completion, Plan plan, std::size_t skipped);

  Scanner& scanner_;
  const Speller& speller_;
  const Vocabulary& vocabulary_;
  // Longer completions are not searched for; only their cost in bytes vouches for them.
  std::size_t longest_completion_;
  std::size_t max_bytes_;
  TokenSearch token_search_;
  FlatMap<Key, BlindPlan> blind_plans_;
  FlatMap<u64, Plan> tails_;
  Completer completer_;
  std::size_t stored_tokens_ = 0;
};

}  // namespace mw
