// A terminal that is a pattern, a number or a quote: a decoder, an automaton, and what its states
// do to the tokens of each vocabulary. One is shared by every grammar and thread that has the same
// code.
#pragma once

#include "lexeme/automaton.h"
#include "lexeme/decoder.h"
#include "lexeme/reach.h"

namespace mw {

// A position inside a lexeme, from which it can be finished.
struct Cursor {
  const CharState* state = nullptr;
  const DecodeState* decoding = nullptr;
  u32 least = 0;  // characters that must still come, and that may
  u32 most = kUnbounded;

  bool is_between_characters() const { return decoding->phase == DecodeState::Phase::kBetween; }
  bool is_inside_character() const { return decoding->phase > DecodeState::Phase::kClosed; }
  bool is_closed() const { return decoding->phase == DecodeState::Phase::kClosed; }
  // Whatever follows, infinitely many texts still can.
  bool is_endless() const { return state->outlook.loop && most == kUnbounded; }
  // The same position, with a set of characters that has a count as a loop that has bounds.
  Cursor with_counts_as_bounds() const {
    if (!state->as_loop) return *this;
    return {state->as_loop, decoding, std::max(least, state->outlook.least),
            std::min(most, state->outlook.most)};
  }
  u64 states() const { return pack(state->id, decoding->id); }
  u64 bounds() const { return pack(least, most); }
  bool operator==(const Cursor&) const = default;
};

class Lexeme {
 public:
  Lexeme(Words code, const Alphabet& alphabet);

  bool is_quoted() const { return spelling_ != Spelling::kRaw; }
  // Made of white space, brackets, commas and colons alone.
  bool is_punctuation() const { return is_punctuation_; }
  // Holds every byte that a match can begin with.
  ByteSketch first_bytes() const { return first_bytes_; }
  // And every byte that it can hold.
  ByteSketch all_bytes() const { return all_bytes_; }
  Automaton& automaton() { return automaton_; }
  const Decoder& decoder() const { return decoder_; }
  Account& account() { return account_; }

  // Nothing if no text of such a length matches.
  std::optional<Cursor> start(u32 least, u32 most);

  // False, with the cursor spoilt, if no match goes on with this byte.
  [[gnu::always_inline]] bool step(Cursor& cursor, u8 byte) {
    const Move move = decoder_.move(cursor.decoding, byte);
    if (!move.is_character()) return !move.is_dead() && enter(cursor, move.state());
    cursor.decoding = decoder_.between();
    return take(cursor, move.class_id());
  }

  // Moves the automaton over one whole character.
  [[gnu::always_inline]] bool take(Cursor& cursor, ClassId on) {
    if (cursor.most == 0) return false;
    cursor.state = automaton_.next(cursor.state, on);
    if (!cursor.state) return false;
    if (cursor.least == 0 && cursor.most == kUnbounded) return true;
    cursor.least -= cursor.least != 0;
    cursor.most -= cursor.most != kUnbounded;
    return automaton_.can_finish(cursor.state, cursor.least, cursor.most);
  }

  bool accepts(const Cursor& cursor) const {
    return is_quoted() ? cursor.is_closed()
                       : cursor.state->outlook.accepting && cursor.least == 0 &&
                             cursor.is_between_characters();
  }

  // The fewest characters that finish it, one under way included.
  u32 chars_left(const Cursor& cursor) {
    return cursor.is_inside_character()
               ? chars_left_from_inside(cursor)
               : automaton_.shortest(cursor.state, cursor.least, cursor.most);
  }
  // Orders cursors by how near the end they are.
  u64 distance(const Cursor& cursor);
  // No more than it takes to finish, unless an escape under way turns out short.
  u64 fewest_bytes(const Cursor& cursor) {
    if (cursor.is_closed()) return 0;
    return u64{chars_left(cursor)} + is_quoted() + cursor.decoding->remaining -
           cursor.is_inside_character();
  }
  // The next byte of a short way to finish. The cursor must have some way on.
  u8 best_byte(const Cursor& cursor);
  // What following `best_byte` takes at most, for so many characters and the quotes.
  Cost bytes_for(u64 chars) const { return plus(times(chars, widest_char_), is_quoted() ? 2 : 0); }
  Cost bytes_left(const Cursor& cursor) {
    return bytes_for(chars_left(cursor)) + (cursor.is_inside_character() ? kLongestEscape : 0);
  }
  // The same after any token of the cursor's reach.
  Cost bytes_left(const Cursor& cursor, const Reach& reach) {
    return bytes_for(std::max(reach.chars_left, chars_left(cursor))) +
           (reach.splits_characters ? kLongestEscape : 0);
  }
  // Closer, in two parts: for the characters that a token of the reach leaves, and for the rest of
  // one that it splits. The latter does not hold for `Vocabulary::pair_tokens`.
  Cost bytes_after_whole_characters(const Cursor& cursor, const Reach& reach) {
    return plus(times(std::max(reach.chars_left, chars_left(cursor)), widest_char_), is_quoted());
  }
  Cost bytes_of_split(const Cursor& cursor, const Reach& reach) const;
  // As `bytes_left` from the start, but exact for short texts.
  Cost shortest_bytes(u32 least, u32 most);
  // What it adds at most to step round one text that is not allowed.
  Cost detour_bytes();
  // A length within which it has so many different JSON values, or kImpossible if none is found
  // near the shortest.
  Cost bytes_for_values(u32 least, u32 most, u64 count);
  bool has_texts(const Cursor& cursor, u64 count);

  const ClassGroups& class_groups();
  // What the tokens below `place` do from `cursor` on.
  const Reach& reach(Cursor cursor, Place place, const Vocabulary& vocabulary,
                     const Sequel& sequel);

  static constexpr Cost kLongestEscape = 12;
  static constexpr Cost kRestOfUtf8 = 3;
  // Numbers this short differ as doubles if they differ at all, and each has at most two spellings
  // of one length.
  static constexpr u32 kLongestExactNumber = 15;

 private:
  bool enter(Cursor& cursor, const DecodeState* decoding);
  u32 chars_left_from_inside(const Cursor& cursor);
  void pick_representatives();
  void sketch_bytes();
  // How many characters of each class are written as one byte.
  std::vector<u32> narrow_sizes() const;
  const Reach& cached_reach(const Cursor& cursor, Place place, const Vocabulary& vocabulary,
                            const Sequel& sequel, bool may_borrow = true);
  std::unique_ptr<Reach> borrow_reach(const Cursor& cursor, Place place,
                                      const Vocabulary& vocabulary, const Sequel& sequel);

  Account account_;
  Spelling spelling_;
  Automaton automaton_;
  Decoder decoder_;
  bool has_quotes_;
  bool is_punctuation_ = true;
  bool may_need_surrogates_ = false;
  ByteSketch first_bytes_ = 0;
  ByteSketch all_bytes_ = 0;
  u32 widest_char_ = 1;
  std::string representatives_;  // the first byte of each class's best character
  std::atomic<Cost> shortest_bytes_{kImpossible};

  std::mutex mutex_;
  SharedTable<Reach> reaches_;
  std::once_flag grouped_;
  ClassGroups class_groups_;
  std::vector<std::shared_ptr<const Slice>> slices_;
};

}  // namespace mw
