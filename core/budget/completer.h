// Searches for a way on by running the parser. That works for every grammar, and costs as much as
// the way is long, so it is for what cannot be planned from the grammar's shape.
#pragma once

#include "budget/speller.h"
#include "search/search.h"

namespace mw {

struct Completion {
  Draft draft;
  SetId reached = kNoSet;
  bool has_compared_values = false;
};

class Completer {
 public:
  enum class Until { kEnd, kNoItemIsOpen };

  Completer(Scanner& scanner, Prices& prices, const Speller& speller)
      : speller_(speller),
        // A higher `mask_work` than the default searches further. A lower one changes no mask.
        most_bytes_(std::clamp<i64>(scanner.grammar().limits().mask_work / 80, 1 << 18, 1 << 30)),
        goal_{scanner.parser},
        search_(scanner, prices, goal_) {}

  // Leaves `text` as it was.
  Completion complete(const Origin& origin, std::string& text, Until until);
  // The same until no item is open, by changing a few literals and nothing else.
  Completion complete_with_other_literals(const Origin& origin, std::string& text);
  // With no text before it. The strings that it writes become known.
  Completion complete(SetId set);

 private:
  struct Goal {
    static constexpr bool kWantsShortest = true;
    using Mark = std::size_t;

    bool arrive(const Origin& at, std::size_t) {
      reached = at.set;
      return at.set != kNoSet && (parser[at.set].accepting || (until == Until::kNoItemIsOpen &&
                                                               !parser[at.set].exposure.in_item));
    }
    u32 favourite_literal(const Thread& thread) const { return thread.literal.end; }
    bool may_vary(const Origin& at) {
      if (!literal_changes) return true;
      if (at.set != kNoSet || parser[at.thread.expect].kind != Expecting::kLiterals ||
          *literal_changes == 0)
        return false;
      --*literal_changes;
      return true;
    }
    Mark mark() const { return whole_tokens.size(); }
    void back_to(Mark mark) { whole_tokens.resize(mark); }
    void add_whole_token(std::size_t offset, TokenId token) {
      whole_tokens.emplace_back(offset, token);
    }
    Text text_to_scan(std::string_view text) const { return {text, learns}; }
    void note_scan(const Text& text) { has_compared_values |= text.remembered; }

    const Parser& parser;
    Until until = Until::kEnd;
    bool learns = false;
    std::optional<u32> literal_changes{};  // if set, no more than so many, and no other change
    std::vector<std::pair<std::size_t, TokenId>> whole_tokens{};  // to stand at these offsets
    SetId reached = kNoSet;
    bool has_compared_values = false;
  };

  Completion run(const Origin& origin, std::string& text, Until until, bool learns,
                 std::optional<u32> literal_changes = {});

  const Speller& speller_;
  std::size_t most_bytes_;
  Goal goal_;
  Search<Goal> search_;
};

}  // namespace mw
