// Questions that front ends ask about a lexeme's decoded texts, over the whole alphabet.
#pragma once

#include "lexeme/cache.h"

namespace mw {

class LexemeQuery {
 public:
  LexemeQuery(std::string_view code, u32 least, u32 most, const Limits& limits)
      : states_(limits.automaton_states),
        meter_("compile_work", limits.compile_work, states_),
        lexeme_(find_lexeme(LexemeCode(code), Alphabet::everything(), limits)),
        start_(lexeme_->start(least, most)) {}

  u64 count(u64 cap) {
    return start_ ? lexeme_->automaton().count(start_->state, start_->least, start_->most, cap) : 0;
  }

  bool matches(Words text) {
    if (!start_) return false;
    Cursor cursor = *start_;
    const auto take = [&](u32 code) {
      const ClassId on = lexeme_->automaton().partition().class_of(code);
      return on != kNoClass && lexeme_->take(cursor, on);
    };
    return std::ranges::all_of(text, take) && is_whole(cursor);
  }

  // Breadth first. Each prefix in the queue leads to a text of its own, so `cap` of them are
  // enough.
  std::vector<std::string> texts(std::size_t cap) {
    std::vector<std::string> found;
    std::deque<std::pair<Cursor, std::string>> queue;
    if (start_ && cap > 0) queue.emplace_back(*start_, "");
    while (!queue.empty()) {
      const auto [cursor, prefix] = std::move(queue.front());
      queue.pop_front();
      if (is_whole(cursor)) found.push_back(prefix);
      const auto has_room = [&] { return found.size() + queue.size() < cap; };
      // Nearest the end first, or a full queue could circle for ever.
      std::vector<std::pair<Cursor, Span>> ways;
      for (const Span& span : lexeme_->automaton().partition().spans) {
        if (Cursor after = cursor; lexeme_->take(after, span.id)) ways.emplace_back(after, span);
      }
      Meter::spend(4 + lexeme_->automaton().partition().spans.size() + prefix.size() / 16);
      std::ranges::stable_sort(ways, {}, [&](const auto& way) {
        return lexeme_->automaton().shortest(way.first.state, way.first.least, way.first.most);
      });
      for (const auto& [after, span] : ways) {
        for (u32 code = span.first; code <= span.last && has_room(); ++code)
          append_utf8(queue.emplace_back(after, prefix).second, code);
      }
    }
    return found;
  }

 private:
  static bool is_whole(const Cursor& cursor) {
    return cursor.state->outlook.accepting && cursor.least == 0;
  }

  i64 states_;
  Meter meter_;
  std::shared_ptr<Lexeme> lexeme_;
  std::optional<Cursor> start_;
};

}  // namespace mw
