// Sorts the pieces of a spread by whether the text can be finished in time after their tokens.
//
// It counts the rest of a word and the finisher's way apart, which is never less than they take
// together. An unknown name is written again wherever its blurred stand-in is, and is counted there
// as a token for each byte. So a tight budget allows only short unknown names.
#pragma once

#include "names/spreader.h"

namespace mw::names {

// The tokens of a vocabulary by their length in bytes.
struct Lengths;

class Sifter {
 public:
  explicit Sifter(Spreader& spreader)
      : spreader_(spreader),
        strands_(spreader.strands),
        offers_(strands_.offers),
        finisher_(offers_.finisher),
        vocabulary_(spreader.vocabulary) {}

  // Both are of the spreader's latest run.
  Cost dearest();
  void sift(const Scale& scale, Bits& fitting);

  // Another parser gives its scales other ids.
  void forget_scales() {
    counts_ = {};
    rests_ = {};
  }

  std::size_t bytes() const { return counts_.bytes() + rests_.bytes() + longest_.bytes(); }

 private:
  Cost dearest(const Piece& piece);
  // What an open name may grow by before it is finished as an unknown one.
  u32 slack(const Strand& strand) const;
  u32 longest_token(const Reach& reach);
  const Lengths& lengths();

  u64 tokens_on_way(u32 bar, u32 way);
  // The fewest by either policy, or any count that is `enough`.
  u64 tokens_after(const Strand& strand, const std::optional<Stop>& stop, u64 enough);
  u64 tokens_in_rest(const WordList& list, u32 at, u32 depth);
  bool fits(const WordList& list, u32 at, u32 depth, u64 after);

  void sift_pattern(const Piece& piece);
  void sift_below(Lexeme& lexeme, const Cursor& from, NodeId parent, u64 room);
  void sift_list(const Piece& piece);
  void sift_name(const Piece& piece);
  void sift_known_names(const Piece& piece, bool is_hopeless);
  // The most bytes that a token may add to an open name; negative if none.
  i64 room_for_name(const Strand& strand, u32 style, u32 slack);

  Spreader& spreader_;
  Strands& strands_;
  Offers& offers_;
  Finisher& finisher_;
  const Vocabulary& vocabulary_;
  std::shared_ptr<const Lengths> lengths_;
  FlatMap<u64, u32> longest_;
  FlatMap<std::array<u64, 2>, u64> counts_;
  FlatMap<std::array<u64, 2>, u64> rests_;
  FlatMap<u64, u64> tokens_left_;  // within one lexeme, by cursor
  Bits row_;
  const Scale* scale_ = nullptr;
  u32* fitting_ = nullptr;
};

}  // namespace mw::names
