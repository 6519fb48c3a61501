// Finishes a lexeme in few tokens.
//
// The shortest text, such as `aaaaa`, is often not the one with the fewest tokens. So beside it
// there is one made greedily, each time of the token that gets furthest. Where that token leads
// back to the same state it is counted and not written out, so a minimum length costs nothing.
#pragma once

#include "budget/speller.h"

namespace mw {

class Filler {
 public:
  // No text is looked for where the pattern itself, and not a minimum length, asks for more.
  static constexpr u32 kMostCharacters = 1 << 16;

  explicit Filler(const Speller& speller) : speller_(speller) {}

  // The same for cursors that are finished in the same way.
  Cursor simplified(Lexeme& lexeme, Cursor cursor) const;
  // The cheapest first. That has no more tokens than `Lexeme::bytes_left`.
  const std::vector<Draft>& endings(Lexeme& lexeme, Cursor cursor);
  // Different whole texts: up to `count` that are one word, and as many of the shortest.
  std::vector<std::string> texts(Lexeme& lexeme, Cursor start, std::size_t count) const;

  std::size_t entries() const { return endings_.size() + greedy_.size(); }

 private:
  using Key = std::array<u64, 3>;

  static Key key_of(const Lexeme& lexeme, const Cursor& cursor) {
    return {reinterpret_cast<std::uintptr_t>(&lexeme), cursor.states(), cursor.bounds()};
  }
  Draft greedy(Lexeme& lexeme, Cursor cursor);
  Draft greedy_step(Lexeme& lexeme, Cursor& cursor);
  TokenId furthest_token(Lexeme& lexeme, const Cursor& cursor);

  const Speller& speller_;
  StableMap<Key, std::vector<Draft>> endings_;
  StableMap<Key, Draft> greedy_;
  FlatMap<Key, TokenId> furthest_;
};

}  // namespace mw
