// Searches for a short text that finishes the output.
#pragma once

#include "budget/plan.h"
#include "search/search.h"

namespace mw {

struct Completion {
  std::string text;
  std::vector<std::pair<u32, TokenId>> whole_tokens;  // to stand at these offsets
  std::vector<std::pair<u32, SetId>> sets;            // that it passes, at these offsets
  SetId joins = kNoSet;  // if it stops short, at a set from which a plan is known
  // It holds values that had to differ from one whose text was not known.
  bool depends_on_text = false;
};

class Completer {
 public:
  using KnownPlans = FlatMap<u64, Plan>;

  Completer(Scanner& scanner, Prices& prices, KnownPlans& known)
      : goal_{scanner.parser, known}, search_(scanner, prices, goal_) {}

  // Leaves `text` as it was.
  std::optional<Completion> finish(const Origin& origin, std::string& text, std::size_t max_bytes);
  // The value under way is taken to be new. The strings that it plans become known.
  std::optional<Completion> finish_without_text(Origin origin, std::size_t max_bytes);

  u64 failed_moves() const { return search_.failed_moves(); }

 private:
  // The end of the text, or a set from which a plan is known.
  struct Goal {
    static constexpr bool kWantsShortest = true;
    // As `known_from`, until the lexeme that was under way has ended.
    static constexpr std::size_t kAfterFirstLexeme = SIZE_MAX - 1;

    struct Mark {
      std::size_t known_from;
      u32 token_count, set_count;
    };

    bool arrive(const Origin& at, std::size_t offset);
    u32 favourite_literal(const Thread& thread) const { return thread.literal.end; }
    Mark mark() const { return {known_from, size32(whole_tokens), size32(sets)}; }
    void back_to(Mark mark);
    void add_whole_token(std::size_t offset, TokenId token) {
      whole_tokens.emplace_back(static_cast<u32>(offset), token);
    }
    Text text_to_scan(std::string_view text);
    void note_scan(const Text& text) {
      guessed |= text.guessed;
      remembered |= text.remembered;
    }

    const Parser& parser;
    KnownPlans& known;
    std::vector<std::pair<u32, TokenId>> whole_tokens{};
    std::vector<std::pair<u32, SetId>> sets{};
    std::size_t known_from = 0;
    bool learns = false, guessed = false, remembered = false;
  };

  std::optional<Completion> complete(const Origin& origin, std::string& text, std::size_t max_bytes,
                                     std::size_t known_from, bool learns);

  Goal goal_;
  Search<Goal> search_;
};

}  // namespace mw
