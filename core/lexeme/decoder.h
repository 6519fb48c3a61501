// Turns bytes into classes of characters: UTF-8, and in JSON strings the quotes and escapes.
//
// Halfway through a character, a state is the table of what the remaining bytes could make of it,
// so `\u4e` and `\u4f` are one state unless the lexeme tells them apart. The decoder runs beside
// the automaton and is never multiplied with it: `\w{1,5000}` decodes Unicode once.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "lexeme/machine.h"
#include "vocabulary/place.h"

namespace mw {

// As in `ir/lexeme.py`.
enum class Spelling : u32 { kRaw, kJsonString, kJsonKey };

struct DecodeState {
  enum class Phase : u32 {
    kOpening,
    kBetween,  // no character is under way
    kClosed,
    kUtf8,
    kEscape,
    kFirstHex,
    kAfterD,  // `\ud`: a character below the surrogates, or a pair
    kHex,
    kHighHex,
    kLowPrefix,  // the `\ud` and one more digit of a pair's second half
  };

  std::unique_ptr<std::atomic<std::uintptr_t>[]> moves;
  u32 first_byte = 0;
  u32 byte_count = 0;
  Phase phase;
  u32 remaining = 0;  // bytes of this phase
  u32 id;
  std::vector<Span> spans;
  std::vector<ClassId> classes;  // that the character may turn out to have
};

class Move {
 public:
  static Move dead() { return Move(1); }
  static Move character(ClassId id) {
    return id == kNoClass ? dead() : Move(std::uintptr_t{id} << 2 | 2);
  }
  static Move to(const DecodeState* state) {
    return state ? Move(reinterpret_cast<std::uintptr_t>(state)) : dead();
  }

  bool is_dead() const { return bits_ & 1; }
  bool is_character() const { return bits_ & 2; }
  ClassId class_id() const { return static_cast<ClassId>(bits_ >> 2); }
  const DecodeState* state() const { return reinterpret_cast<const DecodeState*>(bits_); }

 private:
  friend class Decoder;
  explicit Move(std::uintptr_t bits) : bits_(bits) {}
  std::uintptr_t bits_;  // 0 in a table that has not been filled
};

class Decoder {
 public:
  // The characters that can be written in a spelling.
  static CharSet usable(Spelling spelling, const Alphabet& alphabet);

  Decoder(Spelling spelling, const Partition& partition, const Alphabet& alphabet,
          Account& account);

  const DecodeState* start() const { return start_; }
  const DecodeState* between() const { return between_; }
  // The characters that stand as themselves.
  const std::vector<Span>& raw_spans() const { return between_->spans; }

  Move move(const DecodeState* from, u8 byte) {
    const u32 at = byte - from->first_byte;
    if (at >= from->byte_count) return Move::dead();
    const std::uintptr_t bits = from->moves[at].load(std::memory_order_acquire);
    return bits ? Move(bits) : build_move(from, byte);
  }

 private:
  using Phase = DecodeState::Phase;

  Move build_move(const DecodeState* from, u8 byte);
  Move compute(const DecodeState& from, u8 byte);
  Move after_backslash(u8 byte);
  Move after_hex_digit(const DecodeState& from, u32 digit);
  Move narrow(const std::vector<Span>& spans, u32 first, u32 size, Phase phase, u32 remaining);
  DecodeState* add(Phase phase, u32 remaining, std::vector<Span> spans);

  Spelling spelling_;
  Account& account_;
  std::vector<Span> hex_spans_;
  std::array<ClassId, kEscapeLetters.size()> escaped_;
  const DecodeState* start_;
  const DecodeState* between_;
  const DecodeState* closed_ = nullptr;
  std::mutex mutex_;
  Interner keys_;
  std::deque<DecodeState> states_;
};

}  // namespace mw
