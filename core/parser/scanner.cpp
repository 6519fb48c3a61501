#include "parser/scanner.h"

namespace mw {

Scanner::Scanner(const Grammar& grammar, const Vocabulary& tokens)
    : parser(grammar), vocabulary(tokens), starts_(grammar.lexeme_count()) {}

void Scanner::load(SymbolId symbol) {
  const LexemeUse& use = grammar().lexeme(symbol);
  std::shared_ptr<Lexeme> lexeme = find_lexeme(use.code, vocabulary.alphabet(), grammar().limits());
  const std::optional<Cursor> cursor = lexeme->start(use.least, use.most);
  if (!cursor) throw Misuse("the grammar was compiled for another vocabulary");
  starts_[grammar().index(symbol)] = {std::move(lexeme), *cursor};
}

names::Reader& Scanner::reader(SymbolId symbol) const {
  const u32 index = grammar().index(symbol);
  if (index >= readers_.size()) readers_.resize(index + 1);
  if (!readers_[index]) {
    readers_[index] =
        std::make_unique<names::Reader>(grammar().language(symbol), vocabulary, grammar().limits());
  }
  return *readers_[index];
}

const names::Spread& Scanner::spread(const Thread& thread, Place place) {
  const bool is_followed = parser[parser.scan_without_text(thread.expect)].expect_count > 0;
  weigh_readers();
  return reader(thread).spread(thread.literal.begin, place, is_followed);
}

void Scanner::weigh_readers() {
  std::size_t bytes = 0;
  for (const auto& one : readers_) bytes += one ? one->bytes() : 0;
  parser.add_bytes_of_names(bytes - std::exchange(reader_bytes_, bytes));
}

bool Scanner::advance(Position& position, std::string& text, u8 byte, bool learns) {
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

  if (kept > 0 && threads.size() > kept) drop_covered(threads);

  ended_.clear();
  kept = 0;
  for (Thread& thread : threads) {
    if (can_end(thread)) {
      Text whole{text, learns};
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

// Whether all that `other` can still take, and all that can follow it, `thread` allows too.
bool Scanner::covers(const Thread& thread, const Thread& other) {
  return thread.lexeme && other.lexeme &&
         parser[thread.expect].symbol == parser[other.expect].symbol &&
         thread.cursor.states() == other.cursor.states() && thread.tokens <= other.tokens &&
         thread.cursor.least <= other.cursor.least && thread.cursor.most >= other.cursor.most &&
         parser.covers(thread.expect, other.expect);
}

// A lexeme that can begin at every byte would otherwise have a thread for each.
void Scanner::drop_covered(std::vector<Thread>& threads) {
  Meter::spend(4 * threads.size());
  std::ranges::sort(threads, {}, [&](const Thread& thread) {
    const auto [expect, state, bounds] = thread.key();
    return std::tuple{parser[thread.expect].symbol, state, expect, bounds, thread.tokens};
  });
  auto end = threads.begin();
  for (const Thread& thread : threads) {
    if (end != threads.begin() && (end[-1].key() == thread.key() || covers(end[-1], thread)))
      continue;
    while (end != threads.begin() && covers(thread, end[-1])) --end;
    *end++ = thread;
  }
  threads.erase(end, threads.end());
}

bool Scanner::advance_token(Position& position, std::string& text, TokenId token, bool learns) {
  SetId after_whole_token = kNoSet;
  for_each_token_set(position, [&](ExpectId id, const TokenSet& set) {
    if (set.contains(token, vocabulary))
      after_whole_token = parser.merge(after_whole_token, parser.scan_without_text(id));
  });
  const std::string_view bytes = vocabulary.bytes(token);
  if (bytes.empty() || !std::ranges::all_of(bytes, [&](char byte) {
        return advance(position, text, static_cast<u8>(byte), learns);
      })) {
    position.threads.clear();
    position.boundary = kNoSet;
    position.may_skip_space = false;
  }
  position.boundary = parser.merge(position.boundary, after_whole_token);
  if (grammar().has_token_caps()) count_token(position);
  if (!readers_.empty()) weigh_readers();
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

}  // namespace mw
