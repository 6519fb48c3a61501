#include "matcher/search.h"

#include <bit>

#include "parser/json_text.h"

namespace mw {
namespace {

// A known plan is joined only this far on, so that tokens nearby are chosen freely.
constexpr std::size_t kBytesBeforeJoining = 48;

// Further digits of a fraction no longer change the double that it rounds to.
bool is_rounded_off(std::string_view number) {
  const std::size_t first = number.find_first_of("123456789");
  return number.find('.') != std::string_view::npos && first != std::string_view::npos &&
         number.size() - first > 18;
}

}  // namespace

bool Search::is_viable(const Position& position, std::string& text) {
  const u32 fresh_at = position.fresh_at;
  if (std::ranges::any_of(position.threads, [&](const Thread& thread) {
        return !scanner_.is_at_risk(thread, fresh_at);
      }))
    return true;
  if (position.boundary != kNoSet) {
    bool is_safe = parser_[position.boundary].accepting;
    parser_.for_each_expect(position.boundary, [&](ExpectId id) {
      is_safe |= parser_[id].risk <= fresh_at && parser_[id].kind != Expecting::kUnlistedKey;
    });
    if (is_safe || run({{{}, position.boundary}}, text, fresh_at, SIZE_MAX)) return true;
  }
  return std::ranges::any_of(position.threads, [&](const Thread& thread) {
    return is_viable(thread, true, fresh_at, text);
  });
}

bool Search::is_viable(const Thread& thread, bool begun, u32 fresh_at, std::string& text) {
  return run({{thread}, begun}, text, fresh_at, SIZE_MAX);
}

std::optional<Completion> Search::finish(const Origin& origin, std::string& text,
                                         std::size_t max_bytes, KnownPlans& known) {
  return complete({origin}, text, max_bytes, known);
}

std::optional<Completion> Search::finish_without_text(Origin origin, std::size_t max_bytes,
                                                      KnownPlans& known) {
  const bool in_lexeme = origin.set == kNoSet;
  const bool has_guesses =
      parser_[in_lexeme ? parser_[origin.thread.expect].set : origin.set].has_guesses;
  origin.thread.start = 0;
  Step first{origin};
  first.known_from = in_lexeme ? kAfterFirstLexeme : 0;
  std::string text;
  tracked_ = true;
  std::optional<Completion> completion = complete(first, text, max_bytes, known);
  tracked_ = false;
  if (completion) completion->depends_on_text = remembered_ && (guessed_ || has_guesses);
  return completion;
}

std::optional<Completion> Search::complete(Step first, std::string& text, std::size_t max_bytes,
                                           KnownPlans& known) {
  known_ = &known;
  const std::size_t size = text.size();
  std::optional<Completion> completion;
  if (run(std::move(first), text, std::nullopt, size + max_bytes)) {
    completion = {text.substr(size), whole_tokens_, sets_,
                  parser_[sets_.back().second].accepting ? kNoSet : sets_.back().second};
    for (auto& [offset, set] : completion->sets) offset -= static_cast<u32>(size);
    for (auto& [offset, token] : completion->whole_tokens) offset -= static_cast<u32>(size);
  }
  text.resize(size);
  return completion;
}

// Looks for the end of the text or, with `safe_after`, for a thread that is not at risk. In the
// first case it leaves what it found in `text`.
bool Search::run(Step first, std::string& text, std::optional<u32> safe_after,
                 std::size_t max_size) {
  const std::size_t size = text.size();
  first.char_start = size;
  guessed_ = remembered_ = false;
  repeat_ = {};
  wants_shortest_ = !safe_after;
  whole_tokens_.clear();
  sets_.clear();
  spellings_.clear();
  trail_.clear();
  trail_.push_back(std::move(first));
  bool found = arrive(trail_.back(), text, safe_after);
  while (!found && !trail_.empty() && text.size() <= max_size) {
    // The trail's memory is charged too.
    Meter::spend(trail_.size() > 1000 ? 32 : 4);
    Step& from = trail_.back();
    text.resize(from.text_size);
    whole_tokens_.resize(from.token_count);
    sets_.resize(from.set_count);
    const u32 move = next_move(from, text);
    Step to{from.at, from.begun, 0, from.known_from, 0, 0, from.char_start, from.hash, from.first};
    if (move == kNone || !compares_values(from.at)) trail_.pop_back();
    if (move == kNone || !take(to, move, text)) {
      ++failed_moves_;
      continue;
    }
    const Thread& thread = to.at.thread;
    if (to.at.set == kNoSet && !to.begun && thread.lexeme &&
        thread.lexeme->chars_left(thread.cursor) > max_size - text.size())
      break;
    if (to.at.set == kNoSet && !to.begun) to.first = trail_.size();
    found = arrive(to, text, safe_after);
    trail_.push_back(std::move(to));
  }
  if (safe_after) text.resize(size);
  return found;
}

bool Search::arrive(Step& step, std::string_view text, std::optional<u32> safe_after) {
  const SetId set = step.at.set;
  if (set != kNoSet) sets_.emplace_back(size32(text), set);
  step.text_size = text.size();
  step.token_count = size32(whole_tokens_);
  step.set_count = size32(sets_);
  if (set == kNoSet) return safe_after && !scanner_.is_at_risk(step.at.thread, *safe_after);
  return parser_[set].accepting ||
         (!safe_after && text.size() >= sets_[0].first + kBytesBeforeJoining && known_->find(set));
}

bool Search::compares_values(const Origin& at) const {
  if (at.set == kNoSet) {
    const Expect& expect = parser_[at.thread.expect];
    return expect.kind == Expecting::kUnlistedKey || parser_[expect.set].in_distinct_array;
  }
  bool compares = parser_[at.set].in_distinct_array;
  parser_.for_each_expect(
      at.set, [&](ExpectId id) { compares |= parser_[id].kind == Expecting::kUnlistedKey; });
  return compares;
}

// A move is an expected terminal of a set, a literal, a byte of a lexeme, or the lexeme's end.
u32 Search::next_move(Step& step, std::string_view text) {
  if (step.first_move == kNone) return step.first_move = best_move(step);
  if (const auto scalar = wants_shortest_ ? scalar_to_vary() : std::nullopt;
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

// Where in the trail the last string or number of the refused item begins that has enough values to
// make the item new. Adding a member instead would make each item longer than the one before.
std::optional<std::size_t> Search::scalar_to_vary() {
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

Cost Search::literal_cost(const Thread& thread, u32 at) {
  const Literals& literals = scanner_.literals(thread.expect);
  if (parser_[thread.expect].kind == Expecting::kLiterals) return literals[at].size();
  const MemberId member = literals.index(at);
  return member == parser_.best_member(thread.expect)
             ? 0
             : parser_.object_of(thread.expect).member_cost(member, 0);
}

u32 Search::best_literal(const Thread& thread) {
  const auto [begin, end, depth] = thread.literal;
  if (!wants_shortest_) {
    if (const u32 at = scanner_.next_untracked(thread.expect, begin, end); at < end) return at;
  }
  const bool is_key = parser_[thread.expect].kind == Expecting::kListedKey;
  const Cost floor = is_key ? 0 : std::max(depth, scanner_.literals(thread.expect).shortest());
  std::pair best{kImpossible, kNone};
  u32 at = begin;
  for (; best.first > floor && (at = scanner_.next_literal(thread.expect, at, end)) < end; ++at)
    best = std::min(best, {literal_cost(thread, at), at});
  Meter::spend((at - begin) / 8);
  return best.second;
}

u32 Search::best_move(const Step& step) {
  if (step.at.set != kNoSet) {
    std::pair best{kImpossible + 1, kNone};
    parser_.for_each_expect(
        step.at.set, [&](ExpectId id) { best = std::min(best, {parser_.cost_through(id), id}); });
    return best.second;
  }
  const Thread& thread = step.at.thread;
  if (!thread.lexeme) return best_literal(thread);
  return step.begun && scanner_.can_end(thread) ? kEnd : thread.lexeme->best_byte(thread.cursor);
}

void Search::list_moves(Step& step, std::string_view text) {
  std::vector<std::pair<Cost, u32>> ranked;
  const Thread& thread = step.at.thread;
  if (step.at.set != kNoSet) {
    parser_.for_each_expect(
        step.at.set, [&](ExpectId id) { ranked.emplace_back(parser_.cost_through(id), id); });
  } else if (!thread.lexeme) {
    // Every object holds an owed key, and could have it first, so another order would fail too.
    if (parser_[thread.expect].kind == Expecting::kListedKey &&
        literal_cost(thread, step.first_move) == 0 && parser_.best_member_is_owed(thread.expect))
      return;
    const u32 end = thread.literal.end;
    for (u32 at = thread.literal.begin; (at = scanner_.next_literal(thread.expect, at, end)) < end;
         ++at)
      ranked.emplace_back(literal_cost(thread, at), at);
  } else if (!thread.lexeme->is_punctuation() &&
             (thread.lexeme->is_quoted() || !is_rounded_off(text.substr(thread.start)))) {
    for (u32 byte = 0; byte < 256; ++byte) {
      Cursor after = thread.cursor;
      if (thread.lexeme->step(after, static_cast<u8>(byte)) &&
          is_within_round(step, after, text.size()))
        ranked.emplace_back(2 * thread.lexeme->distance(after) + (byte < 'a' || byte > 'z'), byte);
    }
  }
  Meter::spend(16 + ranked.size());
  std::ranges::sort(ranked, std::greater<>());
  for (const auto& [cost, move] : ranked) {
    if (move != step.first_move) step.moves.push_back(move);
  }
}

bool Search::is_within_round(const Step& step, const Cursor& after, std::size_t text_size) {
  if (!wants_shortest_) return true;
  Step& first = trail_[step.first];
  const std::size_t end = text_size + 1 + step.at.thread.lexeme->fewest_bytes(after);
  if (end > first.horizon) first.next_horizon = std::min(first.next_horizon, end);
  return end <= first.horizon;
}

bool Search::take(Step& step, u32 move, std::string& text) {
  Thread& thread = step.at.thread;
  if (step.at.set != kNoSet) {
    const ExpectId id{move};
    if (parser_[id].kind == Expecting::kTokens) {
      whole_tokens_.emplace_back(size32(text),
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
  if (!thread.lexeme) {
    const std::string_view literal = scanner_.literals(thread.expect)[move];
    text += literal.substr(thread.literal.depth);
    thread.literal = {move, move + 1, size32(literal)};
  } else if (move != kEnd) {
    step.begun = true;
    text += static_cast<char>(move);
    return thread.lexeme->step(thread.cursor, static_cast<u8>(move)) && is_new_spelling(step, text);
  }
  const bool began_unseen = step.known_from == kAfterFirstLexeme;
  if (began_unseen) step.known_from = text.size();
  Text whole{text, began_unseen ? text.size() + 1 : step.known_from, tracked_};
  step.at.set = parser_.scan(thread.expect, scanner_.detail(thread), whole);
  guessed_ |= whole.guessed;
  remembered_ |= whole.remembered;
  if (step.at.set == kNoSet) repeat_ = whole.repeat;
  return step.at.set != kNoSet;
}

// A string has many spellings, and one that failed fails in all of them.
bool Search::is_new_spelling(Step& step, std::string_view text) {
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

}  // namespace mw
