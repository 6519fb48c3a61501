// Finds a way on from a thread or a set: to the end of the text, for budgets; or just out of the
// risk of repeating a key or an item, to show that a token leads to no dead end.
//
// It always tries the cheapest move first. Only a repeated value can make that fail, so it keeps a
// trail to back up along only where values are compared, and is a straight line everywhere else.
#pragma once

#include "matcher/plan.h"
#include "matcher/scanner.h"

namespace mw {

struct Completion {
  std::string text;
  std::vector<std::pair<u32, TokenId>> whole_tokens;  // to stand at these offsets
  std::vector<std::pair<u32, SetId>> sets;            // that it passes, at these offsets
  SetId joins = kNoSet;  // if it stops short, at a set from which a plan is known
  // It holds values that had to differ from one whose text was not known.
  bool depends_on_text = false;
};

class Search {
 public:
  // A thread that has begun, or a set.
  struct Origin {
    Thread thread{};
    SetId set = kNoSet;
  };

  using KnownPlans = FlatMap<u64, Plan>;

  explicit Search(Scanner& scanner) : scanner_(scanner), parser_(scanner.parser) {}

  // These leave `text` as it was.
  bool is_viable(const Position& position, std::string& text);
  bool is_viable(const Thread& thread, bool begun, u32 fresh_at, std::string& text);
  std::optional<Completion> finish(const Origin& origin, std::string& text, std::size_t max_bytes,
                                   KnownPlans& known);

  // The value under way is taken to be new. Strings that it plans go into the track.
  std::optional<Completion> finish_without_text(Origin origin, std::size_t max_bytes,
                                                KnownPlans& known);

  // How many moves all searches so far have had to take back.
  u64 failed_moves() const { return failed_moves_; }

 private:
  static constexpr u32 kEnd = kNone - 1;
  // As `known_from`, until the lexeme that was under way has ended.
  static constexpr std::size_t kAfterFirstLexeme = SIZE_MAX - 1;

  struct Step {
    Origin at;
    bool begun = true;
    std::size_t text_size = 0;
    std::size_t known_from = 0;
    u32 token_count = 0;
    u32 set_count = 0;
    // Of a string: where its last character begins, and a hash of those before it.
    std::size_t char_start = 0;
    u64 hash = 0;
    // A completion tries short values before long ones, in rounds. `first` is where the lexeme
    // began in the trail. That step knows how long the text may get in this round, and in the next.
    std::size_t first = 0;
    std::size_t horizon = 0;
    std::size_t next_horizon = SIZE_MAX;
    u32 first_move = kNone;
    bool listed_moves = false;
    std::vector<u32> moves{};  // left to try, the best last
  };

  bool run(Step first, std::string& text, std::optional<u32> safe_after, std::size_t max_size);
  // Notes the step on the way, and tells whether it is the goal.
  bool arrive(Step& step, std::string_view text, std::optional<u32> safe_after);
  bool compares_values(const Origin& at) const;
  u32 next_move(Step& step, std::string_view text);
  std::optional<std::size_t> scalar_to_vary();
  u32 best_literal(const Thread& thread);
  u32 best_move(const Step& step);
  void list_moves(Step& step, std::string_view text);
  bool is_within_round(const Step& step, const Cursor& after, std::size_t text_size);
  Cost literal_cost(const Thread& thread, u32 at);
  bool take(Step& step, u32 move, std::string& text);
  bool is_new_spelling(Step& step, std::string_view text);
  std::optional<Completion> complete(Step first, std::string& text, std::size_t max_bytes,
                                     KnownPlans& known);

  Scanner& scanner_;
  Parser& parser_;
  std::vector<Step> trail_;
  std::vector<std::pair<u32, TokenId>> whole_tokens_;
  std::vector<std::pair<u32, SetId>> sets_;
  KnownPlans* known_ = nullptr;
  FlatMap<u64, bool> spellings_;
  Repeat repeat_;  // the latest
  FlatMap<std::array<u64, 2>, bool> has_values_;
  u64 strings_begun_ = 0;
  u64 failed_moves_ = 0;
  bool wants_shortest_ = false;
  bool tracked_ = false;
  bool guessed_ = false;
  bool remembered_ = false;
};

}  // namespace mw
