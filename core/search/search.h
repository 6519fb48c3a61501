// Writes on from a thread or a set until a goal is reached.
//
// It always tries the cheapest move first. Only a repeated value can make that fail, so it keeps a
// trail to back up along only where values are compared, and is a straight line everywhere else.
//
// The goal is chosen at compile time:
//   may_vary(at)                    whether other moves than the cheapest may be tried there
//   kWantsShortest                  whether short values are tried before long ones
//   arrive(at, offset)              notes a step, and tells whether it is the goal
//   favourite_literal(thread)       one to try first, or the end of the thread's range
//   mark(), back_to(mark)           keep and restore what the goal has noted
//   add_whole_token(offset, token)  the way on has a token that is no text
//   text_to_scan(text), note_scan(text)    before and after a terminal ends
#pragma once

#include <bit>

#include "search/prices.h"

namespace mw {

// A thread, or a set.
struct Origin {
  Thread thread{};
  SetId set = kNoSet;
};

template <class Goal>
class Search {
 public:
  Search(Scanner& scanner, Prices& prices, Goal& goal)
      : scanner_(scanner), parser_(scanner.parser), prices_(prices), goal_(goal) {}

  // Appends the way that it finds to `text`, up to `max_size`. After false the text is spoilt.
  bool run(const Origin& origin, bool begun, std::string& text, std::size_t max_size) {
    repeat_ = {};
    spellings_.clear();
    trail_.clear();
    bool found = arrive({origin, begun, text.size()}, text);
    while (!found && !trail_.empty() && text.size() <= max_size) {
      // The trail's memory is charged too.
      Meter::spend(trail_.size() > 1000 ? 32 : 4);
      Step& from = trail_.back();
      text.resize(from.text_size);
      goal_.back_to(from.mark);
      const u32 move = next_move(from, text);
      Step to{from.at, from.begun, from.char_start, from.hash, from.first};
      if (move == kNone || !compares_values(from.at)) trail_.pop_back();
      if (move == kNone || !take(to, move, text)) continue;
      if (const Thread& thread = to.at.thread; to.at.set == kNoSet && !to.begun) {
        if (thread.lexeme && thread.lexeme->chars_left(thread.cursor) > max_size - text.size())
          break;
        to.first = trail_.size();
      }
      found = arrive(std::move(to), text);
    }
    return found;
  }

 private:
  static constexpr u32 kEnd = kNone - 1;

  struct Step {
    Origin at;
    bool begun;
    // Of a string: where its last character begins, and a hash of those before it.
    std::size_t char_start;
    u64 hash = 0;
    // Short values are tried before long ones in rounds. `first` is where the lexeme began in the
    // trail. That step knows how long the text may get in this round, and in the next.
    std::size_t first = 0;
    std::size_t horizon = 0;
    std::size_t next_horizon = SIZE_MAX;
    std::size_t text_size = 0;
    typename Goal::Mark mark{};
    u32 first_move = kNone;
    bool listed_moves = false;
    std::vector<u32> moves{};  // left to try, the best last
  };

  bool arrive(Step step, std::string_view text) {
    const bool is_goal = goal_.arrive(step.at, text.size());
    step.text_size = text.size();
    step.mark = goal_.mark();
    trail_.push_back(std::move(step));
    return is_goal;
  }

  bool compares_values(const Origin& at) const {
    if (at.set == kNoSet) {
      const Expect& expect = parser_[at.thread.expect];
      return expect.kind == Expecting::kUnlistedKey ||
             parser_[expect.set].exposure.in_distinct_array();
    }
    bool compares = parser_[at.set].exposure.in_distinct_array();
    parser_.for_each_expect(
        at.set, [&](ExpectId id) { compares |= parser_[id].kind == Expecting::kUnlistedKey; });
    return compares;
  }

  // A move is an expected terminal of a set, a literal, a byte of a lexeme, or the lexeme's end.
  u32 next_move(Step& step, std::string_view text) {
    if (step.first_move == kNone) return step.first_move = best_move(step);
    if (!goal_.may_vary(step.at)) return kNone;
    if (const auto scalar = Goal::kWantsShortest ? scalar_to_vary() : std::nullopt;
        scalar && (step.at.set != kNoSet || step.first != *scalar))
      return kNone;
    // The first round reaches as far as the first value that failed.
    if (step.at.set == kNoSet && trail_[step.first].horizon == 0)
      trail_[step.first].horizon = text.size();
    if (!std::exchange(step.listed_moves, true)) list_moves(step, text);
    if (step.moves.empty()) {
      if (step.next_horizon == SIZE_MAX) return kNone;
      step.horizon = std::exchange(step.next_horizon, SIZE_MAX);
      step.hash = hash_of(++strings_begun_);
      step.listed_moves = false;
      return step.first_move;
    }
    const u32 move = step.moves.back();
    step.moves.pop_back();
    return move;
  }

  // Where in the trail the last string or number of the refused item begins that has enough values
  // to make the item new. Adding a member instead would make each item longer than the one before.
  std::optional<std::size_t> scalar_to_vary() {
    const u64 count = std::bit_ceil(u64{repeat_.among});
    for (std::size_t at = trail_.size(); at-- > 0 && trail_[at].text_size >= repeat_.start;) {
      Meter::spend(1);
      const Thread& thread = trail_[at].at.thread;
      if (trail_[at].at.set != kNoSet || trail_[at].begun || !thread.lexeme ||
          parser_[thread.expect].kind == Expecting::kUnlistedKey)
        continue;
      const std::array key{u64{parser_[thread.expect].symbol}, count};
      if (!has_values_.find(key)) {
        const Cost bytes =
            thread.lexeme->bytes_for_values(thread.cursor.least, thread.cursor.most, count);
        has_values_.insert(key, bytes != kImpossible);
      }
      if (*has_values_.find(key)) return at;
    }
    return std::nullopt;
  }

  const Remainder& remainder(const Thread& key) {
    return prices_.remainder(parser_.item_of(key.expect));
  }

  Cost literal_cost(const Thread& thread, u32 at) {
    const Literals& literals = scanner_.literals(thread.expect);
    if (parser_[thread.expect].kind == Expecting::kLiterals) return literals[at].size();
    const MemberId member = literals.index(at);
    return member == remainder(thread).best
               ? 0
               : parser_.object_of(thread.expect).member_cost(member, 0);
  }

  u32 best_literal(const Thread& thread) {
    const auto [begin, end, depth] = thread.literal;
    if (const u32 at = goal_.favourite_literal(thread); at < end) return at;
    const bool is_key = parser_[thread.expect].kind == Expecting::kListedKey;
    const Cost floor = is_key ? 0 : std::max(depth, scanner_.literals(thread.expect).shortest());
    std::pair best{kImpossible, kNone};
    u32 at = begin;
    for (; best.first > floor && (at = scanner_.next_literal(thread.expect, at, end)) < end; ++at)
      best = std::min(best, {literal_cost(thread, at), at});
    Meter::spend((at - begin) / 8);
    return best.second;
  }

  u32 best_move(const Step& step) {
    if (step.at.set != kNoSet) {
      std::pair best{kImpossible + 1, kNone};
      parser_.for_each_expect(
          step.at.set, [&](ExpectId id) { best = std::min(best, {prices_.cost_through(id), id}); });
      return best.second;
    }
    const Thread& thread = step.at.thread;
    if (thread.is_scoped()) return kEnd;
    if (!thread.lexeme) return best_literal(thread);
    return step.begun && scanner_.can_end(thread) ? kEnd : thread.lexeme->best_byte(thread.cursor);
  }

  void list_moves(Step& step, std::string_view text) {
    std::vector<std::pair<Cost, u32>> ranked;
    const Thread& thread = step.at.thread;
    if (step.at.set != kNoSet) {
      parser_.for_each_expect(
          step.at.set, [&](ExpectId id) { ranked.emplace_back(prices_.cost_through(id), id); });
    } else if (thread.is_scoped()) {
      return;
    } else if (!thread.lexeme) {
      // Every object holds an owed key, and could have it first, so another order would fail too.
      if (parser_[thread.expect].kind == Expecting::kListedKey &&
          literal_cost(thread, step.first_move) == 0 && remainder(thread).best_is_owed)
        return;
      const u32 end = thread.literal.end;
      for (u32 at = thread.literal.begin;
           (at = scanner_.next_literal(thread.expect, at, end)) < end; ++at)
        ranked.emplace_back(literal_cost(thread, at), at);
    } else if (!thread.lexeme->is_punctuation() &&
               (thread.lexeme->is_quoted() || !is_rounded_off(text.substr(thread.start)))) {
      for (u32 byte = 0; byte < 256; ++byte) {
        Cursor after = thread.cursor;
        if (thread.lexeme->step(after, static_cast<u8>(byte)) &&
            is_within_round(step, after, text.size()))
          ranked.emplace_back(2 * thread.lexeme->distance(after) + (byte < 'a' || byte > 'z'),
                              byte);
      }
    }
    Meter::spend(16 + ranked.size());
    std::ranges::sort(ranked, std::greater<>());
    for (const auto& [cost, move] : ranked) {
      if (move != step.first_move) step.moves.push_back(move);
    }
  }

  bool is_within_round(const Step& step, const Cursor& after, std::size_t text_size) {
    if (!Goal::kWantsShortest) return true;
    Step& first = trail_[step.first];
    const std::size_t end = text_size + 1 + step.at.thread.lexeme->fewest_bytes(after);
    if (end > first.horizon) first.next_horizon = std::min(first.next_horizon, end);
    return end <= first.horizon;
  }

  bool take(Step& step, u32 move, std::string& text) {
    Thread& thread = step.at.thread;
    if (step.at.set != kNoSet) {
      const ExpectId id{move};
      if (parser_[id].kind == Expecting::kTokens) {
        goal_.add_whole_token(text.size(),
                              scanner_.grammar().token_set(parser_[id].symbol).example);
        step.at.set = parser_.scan_without_text(id);
        return true;
      }
      step.at = {scanner_.begin(id, size32(text))};
      step.begun = false;
      step.char_start = text.size();
      step.hash = hash_of(++strings_begun_);
      return true;
    }
    if (thread.is_scoped()) {
      text += scanner_.reader(thread).ending(thread.literal.begin);
    } else if (!thread.lexeme) {
      const std::string_view literal = scanner_.literals(thread.expect)[move];
      text += literal.substr(thread.literal.depth);
      thread.literal = {move, move + 1, size32(literal)};
    } else if (move != kEnd) {
      step.begun = true;
      text += static_cast<char>(move);
      return thread.lexeme->step(thread.cursor, static_cast<u8>(move)) &&
             is_new_spelling(step, text);
    }
    Text whole = goal_.text_to_scan(text);
    step.at.set = parser_.scan(thread.expect, scanner_.detail(thread), whole);
    goal_.note_scan(whole);
    if (step.at.set == kNoSet) repeat_ = whole.repeat;
    return step.at.set != kNoSet;
  }

  // A string has many spellings, and one that failed fails in all of them.
  bool is_new_spelling(Step& step, std::string_view text) {
    const Thread& thread = step.at.thread;
    if (!thread.lexeme->is_quoted() || !thread.cursor.is_between_characters() ||
        !compares_values(step.at))
      return true;
    const std::string_view last = text.substr(std::exchange(step.char_start, text.size()));
    std::string decoded;
    std::size_t at = 0;
    if (!read_string_char(last, at, decoded) || at < last.size()) decoded = last;
    for (const char byte : decoded) step.hash = mix(step.hash, static_cast<u8>(byte) + 1u);
    return spellings_.insert(step.hash, true).second;
  }

  Scanner& scanner_;
  Parser& parser_;
  Prices& prices_;
  Goal& goal_;
  std::vector<Step> trail_;
  FlatMap<u64, bool> spellings_;
  Repeat repeat_;  // the latest
  FlatMap<std::array<u64, 2>, bool> has_values_;
  u64 strings_begun_ = 0;
};

}  // namespace mw
