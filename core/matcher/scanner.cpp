#include "matcher/scanner.h"

#include "parser/json_text.h"

namespace mw {

namespace {

// Such a stop token takes a character, or part of one, out of the alphabet.
bool is_a_letter(std::string_view token) {
  std::size_t length = 0;
  if (!token.empty()) read_utf8(token, length);
  return !token.empty() && length >= token.size();
}

}  // namespace

Scanner::Scanner(const Grammar& grammar, const Vocabulary& tokens, std::vector<TokenId> stops)
    : parser(grammar),
      vocabulary(tokens),
      stop_tokens(std::move(stops)),
      needs_plans(tokens.alphabet().is_irregular || grammar.may_lack_items() ||
                  std::ranges::any_of(
                      stop_tokens, [&](TokenId stop) { return is_a_letter(tokens.bytes(stop)); })),
      starts_(grammar.lexeme_count()) {}

void Scanner::load(SymbolId symbol) {
  const LexemeUse& use = grammar().lexeme(symbol);
  std::shared_ptr<Lexeme> lexeme = find_lexeme(use.code, vocabulary.alphabet(), grammar().limits());
  const std::optional<Cursor> cursor = lexeme->start(use.least, use.most);
  if (!cursor) throw Misuse("the grammar was compiled for another vocabulary");
  starts_[grammar().index(symbol)] = {std::move(lexeme), *cursor};
}

bool Scanner::advance(Position& position, std::string& text, u8 byte, bool tracked) {
  if (std::exchange(position.may_skip_space, false) && byte == ' ') return true;
  std::vector<Thread>& threads = position.threads;
  std::size_t kept = 0;
  for (Thread& thread : threads) {
    if (step(thread, byte) && &threads[kept++] != &thread) threads[kept - 1] = thread;
  }
  threads.resize(kept);
  for_each_beginning(position.boundary, kSketchOfByte[byte], size32(text), [&](Thread thread) {
    if (step(thread, byte)) threads.push_back(thread);
  });
  text += static_cast<char>(byte);

  if (kept > 0 && threads.size() > kept) {
    Meter::spend(2 * threads.size());
    std::ranges::sort(threads, {},
                      [](const Thread& thread) { return std::pair{thread.key(), thread.tokens}; });
    threads.erase(std::unique(threads.begin(), threads.end(),
                              [](const Thread& a, const Thread& b) { return a.key() == b.key(); }),
                  threads.end());
  }

  ended_.clear();
  kept = 0;
  for (Thread& thread : threads) {
    if (can_end(thread)) {
      Text whole{text, 0, tracked};
      ended_.push_back(parser.scan(thread.expect, detail(thread), whole));
      if (thread.lexeme ? thread.cursor.is_closed()
                        : thread.literal.begin + 1 == thread.literal.end)
        continue;
    }
    if (&threads[kept++] != &thread) threads[kept - 1] = thread;
  }
  threads.resize(kept);
  position.boundary = ended_.empty() ? kNoSet : parser.merge(ended_);
  return kept > 0 || position.boundary != kNoSet;
}

bool Scanner::advance_token(Position& position, std::string& text, TokenId token, bool tracked) {
  SetId after_whole_token = kNoSet;
  for_each_token_set(position, [&](ExpectId id, const TokenSet& set) {
    if (set.contains(token, vocabulary))
      after_whole_token = parser.merge(after_whole_token, parser.scan_without_text(id));
  });
  const std::string_view bytes = vocabulary.bytes(token);
  if (bytes.empty() || !std::ranges::all_of(bytes, [&](char byte) {
        return advance(position, text, static_cast<u8>(byte), tracked);
      })) {
    position.threads.clear();
    position.boundary = kNoSet;
    position.may_skip_space = false;
  }
  position.boundary = parser.merge(position.boundary, after_whole_token);
  if (grammar().has_token_caps()) count_token(position);
  return !position.threads.empty() || position.boundary != kNoSet;
}

void Scanner::count_token(Position& position) {
  for (Thread& thread : position.threads) {
    const u32 cap =
        thread.lexeme ? grammar().lexeme(parser[thread.expect].symbol).max_tokens : kUnbounded;
    if (cap != kUnbounded && ++thread.tokens >= cap)
      thread.cursor.most = std::min(thread.cursor.most, thread.lexeme->chars_left(thread.cursor));
  }
}

bool Scanner::is_at_risk(const Thread& thread, u32 fresh_at) {
  const Expect& expect = parser[thread.expect];
  if (expect.risk > fresh_at) return true;
  if (expect.kind != Expecting::kUnlistedKey) return false;
  const u64 forbidden =
      u64{parser.object_of(thread.expect).keys.size()} + parser.unlisted_count(thread.expect);
  return thread.cursor.is_closed() || !thread.lexeme->has_texts(thread.cursor, forbidden + 1);
}

u32 Scanner::follow_track(std::string_view contents, std::string_view& escape) {
  const Track& track = parser.track();
  u32 node = track.empty() ? kNone : Track::kRoot;
  std::size_t at = 0;
  for (std::string decoded;
       node != kNone && at < contents.size() && read_string_char(contents, at, decoded);
       decoded.clear()) {
    for (std::size_t i = 0; node != kNone && i < decoded.size(); ++i)
      node = track.child(node, byte_at(decoded, i));
  }
  escape = contents.substr(at);
  return node;
}

bool Scanner::is_untracked(std::string_view literal) {
  Meter::spend(1 + literal.size() / 4);
  if (literal[0] != '"')
    return !is_delimiter(literal[0]) && !parser.track().holds(canonical_scalar(literal));
  std::string_view escape;
  const u32 node = follow_track(literal.substr(1, literal.size() - 2), escape);
  return node == kNone || !parser.track()[node].ends_string;
}

// The track never shrinks, so a run of literals that are in it can be skipped for good.
u32 Scanner::next_untracked(ExpectId id, u32 at, u32 end) {
  if (parser[id].kind != Expecting::kLiterals) return end;
  const SymbolId symbol = parser[id].symbol;
  const u32 first = at;
  while (at < end) {
    const u32* const past = tracked_runs_.find(pack(symbol, at));
    if (!past && is_untracked(literals(id)[at])) break;
    at = past ? *past : at + 1;
  }
  if (at > first) *tracked_runs_.insert(pack(symbol, first), at).first = at;
  return std::min(at, end);
}

void Scanner::update_freshness(Position& position, std::string_view text) {
  for (const Thread& thread : position.threads) {
    if (!thread.lexeme || !thread.lexeme->is_quoted() ||
        parser[thread.expect].risk <= position.fresh_at)
      continue;
    std::string_view escape;
    if (follow_track(text.substr(thread.start + 1), escape) == kNone)
      position.fresh_at = thread.start;
  }
}

Cost Scanner::cost(const Thread& thread) {
  const Cost inside = thread.lexeme ? thread.lexeme->bytes_left(thread.cursor)
                                    : literals(thread.expect).longest() - thread.literal.depth;
  return plus(inside, parser.cost_after(thread.expect));
}

Cost Scanner::cost(const Position& position) {
  Cost least = position.boundary == kNoSet ? kImpossible : parser.cost(position.boundary);
  for (const Thread& thread : position.threads) least = std::min(least, cost(thread));
  return least == 0 ? 0 : plus(least, position.may_skip_space);
}

}  // namespace mw
