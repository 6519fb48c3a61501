// Runs the grammar over bytes, exactly. Masks are computed by other means, and must agree with
// this.
//
// A lexeme may end wherever it accepts, so several can be under way at once. Each is a thread.
// Those that end at the same byte lead to one Earley set, the boundary, whose terminals may all
// begin next.
#pragma once

#include "parser/parser.h"

namespace mw {

// The work that each byte of a whole text is given: twenty times what costly JSON takes.
inline constexpr i64 kStepsForByte = 2000;

struct Thread {
  ExpectId expect{};
  u32 start = 0;   // offset in the text
  u32 tokens = 0;  // that it has taken part in, if those are capped
  LiteralCursor literal{};
  Cursor cursor{};
  Lexeme* lexeme = nullptr;  // null for literals and listed keys

  // A scoped terminal keeps its reader's state in `literal.begin`.
  bool is_scoped() const { return literal.end == kNone; }

  // The same for threads with the same future.
  std::array<u64, 3> key() const {
    return {expect, lexeme ? cursor.states() : pack(literal.begin, literal.end),
            lexeme ? cursor.bounds() : literal.depth};
  }
};

// Puts the text back as it was.
class Rewind {
 public:
  explicit Rewind(std::string& text) : text_(text), size_(text.size()) {}
  ~Rewind() { text_.resize(size_); }

 private:
  std::string& text_;
  std::size_t size_;
};

struct Position {
  std::vector<Thread> threads;
  SetId boundary = kNoSet;
  // Where the latest string begins that is known to be unlike all remembered ones.
  u32 new_string_offset = 0;
  bool may_skip_space = false;
};

class Scanner {
 public:
  Scanner(const Grammar& grammar, const Vocabulary& vocabulary);

  const Grammar& grammar() const { return parser.grammar(); }

  // Not for a set of tokens, which no byte matches.
  Thread begin(ExpectId id, u32 offset) {
    const Expect& expect = parser[id];
    if (expect.kind == Expecting::kScoped) return {id, offset, 0, {0, kNone, 0}};
    if (expect.kind == Expecting::kLiterals || expect.kind == Expecting::kListedKey)
      return {id, offset, 0, literals(id).start()};
    const auto [lexeme, cursor] = start_of(expect.symbol);
    return {id, offset, 0, {}, cursor, lexeme};
  }

  // Of a symbol that is a lexeme.
  std::pair<Lexeme*, Cursor> start_of(SymbolId symbol) {
    const Start& start = starts_[grammar().index(symbol)];
    if (!start.lexeme) load(symbol);
    return {start.lexeme.get(), start.cursor};
  }

  // For whoever keeps pointers into a lexeme that has been used.
  const std::shared_ptr<Lexeme>& owner_of(SymbolId symbol) const {
    return starts_[grammar().index(symbol)].lexeme;
  }

  // Of a symbol that is scoped.
  names::Reader& reader(SymbolId symbol) const;
  names::Reader& reader(const Thread& thread) const { return reader(parser[thread.expect].symbol); }
  // What a scoped terminal under way does to the tokens below a place.
  const names::Spread& spread(const Thread& thread, Place place);

  // Of the terminals that may begin with one of the bytes.
  template <class Visit>
  void for_each_beginning(SetId set, ByteSketch bytes, u32 offset, Visit visit) {
    if (set == kNoSet) return;
    parser.for_each_expect(set, [&](ExpectId id) {
      if (grammar().first_bytes(parser[id].symbol) & bytes) visit(begin(id, offset));
    });
  }

  // `visit` gets each set of whole tokens that the position expects, after its id.
  template <class Visit>
  void for_each_token_set(const Position& position, Visit visit) {
    if (!grammar().has_token_sets() || position.boundary == kNoSet) return;
    parser.for_each_expect(position.boundary, [&](ExpectId id) {
      if (parser[id].kind == Expecting::kTokens) visit(id, grammar().token_set(parser[id].symbol));
    });
  }

  const Literals& literals(ExpectId id) const {
    const Expect& expect = parser[id];
    return expect.kind == Expecting::kListedKey ? grammar().object(expect.symbol).keys
                                                : grammar().literals(expect.symbol);
  }

  // The first literal in [at, end) that may come, or `end`.
  u32 next_literal(ExpectId id, u32 at, u32 end) const {
    if (parser[id].kind != Expecting::kListedKey) return at;
    const Literals& keys = literals(id);
    const u32* const allowed = parser.allowed_members(parser.item_of(id));
    while (at < end && !test_bit(allowed, keys.index(at))) ++at;
    return at;
  }

  // What a lexeme under way does to the tokens below a place.
  const Reach& reach(const Thread& thread, Place place) const {
    const Sequel& sequel = grammar().lexeme(parser[thread.expect].symbol).sequel;
    return thread.lexeme->reach(thread.cursor, place, vocabulary, sequel);
  }

  // False, with the thread spoilt, if it cannot take the byte.
  bool step(Thread& thread, u8 byte) const {
    if (thread.lexeme) return thread.lexeme->step(thread.cursor, byte);
    LiteralCursor& cursor = thread.literal;
    if (thread.is_scoped()) return reader(thread).step(cursor.begin, byte);
    return literals(thread.expect).step(cursor, byte) &&
           next_literal(thread.expect, cursor.begin, cursor.end) < cursor.end;
  }

  bool step(Thread& thread, std::string_view bytes) const {
    return std::ranges::all_of(bytes,
                               [&](char byte) { return step(thread, static_cast<u8>(byte)); });
  }

  bool can_end(const Thread& thread) const {
    return thread.lexeme        ? thread.lexeme->accepts(thread.cursor)
           : thread.is_scoped() ? reader(thread).can_end(thread.literal.begin)
                                : literals(thread.expect).has_ended(thread.literal);
  }

  // What `Parser::scan` needs to know of a thread that ends.
  u32 detail(const Thread& thread) const {
    return thread.lexeme || thread.is_scoped()
               ? thread.start
               : literals(thread.expect).index(thread.literal.begin);
  }

  // Both append to `text`. After false, position and text are spoilt. With `learns`, the strings
  // of values that end become known.
  bool advance(Position& position, std::string& text, u8 byte, bool learns);
  bool advance_token(Position& position, std::string& text, TokenId token, bool learns);

  bool is_complete(const Position& position) const {
    return position.boundary != kNoSet && parser[position.boundary].accepting;
  }

  Parser parser;
  const Vocabulary& vocabulary;

 private:
  struct Start {
    std::shared_ptr<Lexeme> lexeme;
    Cursor cursor;
  };

  void load(SymbolId symbol);
  bool covers(const Thread& thread, const Thread& other);
  void drop_covered(std::vector<Thread>& threads);
  void count_token(Position& position);
  void weigh_readers();

  std::vector<Start> starts_;
  std::vector<SetId> ended_;
  mutable std::vector<std::unique_ptr<names::Reader>> readers_;
  std::size_t reader_bytes_ = 0;
};

}  // namespace mw
