// Shows that a position is no dead end: that the key or item under way can still become a new one.
#pragma once

#include "search/search.h"
#include "unique/novelty.h"

namespace mw {

class Viability {
 public:
  Viability(Scanner& scanner, Prices& prices, Novelty& novelty)
      : parser_(scanner.parser), goal_{scanner.parser, novelty}, search_(scanner, prices, goal_) {}

  // Both leave `text` as it was.
  bool is_viable(const Position& position, std::string& text);
  bool is_viable(const Thread& thread, bool begun, u32 new_string_offset, std::string& text);

 private:
  // Any thread that cannot be a repeat, or the end of the text.
  struct Goal {
    static constexpr bool kWantsShortest = false;
    struct Mark {};

    bool arrive(const Origin& at, std::size_t) const {
      return at.set == kNoSet ? !novelty.may_be_repeat(at.thread, new_string_offset)
                              : parser[at.set].accepting;
    }
    u32 favourite_literal(const Thread& thread) {
      return novelty.next_new_literal(thread.expect, thread.literal.begin, thread.literal.end);
    }
    bool may_vary(const Origin&) const { return true; }
    Mark mark() const { return {}; }
    void back_to(Mark) {}
    void add_whole_token(std::size_t, TokenId) {}
    Text text_to_scan(std::string_view text) const { return {text}; }
    void note_scan(const Text&) {}

    const Parser& parser;
    Novelty& novelty;
    u32 new_string_offset = 0;
  };

  bool escapes(const Origin& origin, bool begun, u32 new_string_offset, std::string& text);

  Parser& parser_;
  Goal goal_;
  Search<Goal> search_;
};

}  // namespace mw
