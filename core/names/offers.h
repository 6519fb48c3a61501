// The words that can come at a point: those after which the finisher gets to the end.
//
// Where a name may be one that nobody has written yet, a blurred name is tried for all of those,
// and the offer is *open*. Any start of a name is then allowed, since it can become an unknown one.
// Elsewhere the names that work are listed.
#pragma once

#include "names/scout.h"

namespace mw::names {

// A move that reads, from one point.
struct Offer {
  const Move* move;
  Config from;
  ByteSketch first_bytes;
  // The rest is filled in when it is first needed.
  bool is_judged = false;
  bool takes_pattern = false;
  bool depends_on_names = false;  // it might be judged otherwise with its debts blurred
  u32 open_styles = 0;
  const WordList* list = nullptr;
  Cost dearest = 0;  // of finishing after its pattern, or after any word of its list
};

class Offers {
 public:
  // A point's offers are numbered from `first` to `end`. One with no scope offers only what needs
  // no ledger, and its other moves are its *turns*.
  struct Point {
    Config config;
    u32 turns_of = kNone;  // if set, it has only that point's turns, and no blanks
    u32 first = kNone, end = 0;
    u32 first_turn = 0, end_turn = 0;
    ByteSketch first_bytes = 0, turn_bytes = 0;
  };

  explicit Offers(Finisher& ways)
      : finisher(ways),
        scout(ways),
        runner(ways.runner),
        ledger(runner.ledger),
        lexicon(ledger.lexicon),
        language(ledger.language) {}

  u32 point(const Config& config);
  // The turns of a point with no scope, under the ledger of `config`.
  u32 turn(u32 unscoped, const Config& config);
  const Config& config(u32 point) const { return points_[point].config; }
  Point expanded(u32 point);
  const Offer& operator[](u32 offer) const { return offers_[offer]; }
  const Offer& judged(u32 offer);

  // Nothing if the move refuses the name. The finisher has not been asked.
  std::optional<Config> after(const Offer& offer, Name name = kNoName, u32 style = 1);
  // The blurred names that an open offer has been tried with. Each is one byte long.
  std::span<const Name> stand_ins(const Offer& offer, u32 style);

  std::size_t bytes() const {
    return bytes_of(points_) + bytes_of(turns_) + ids_.bytes() + offers_.size() * sizeof(Offer) +
           outcome_bytes_ + scout.bytes();
  }

  Finisher& finisher;
  Scout scout;
  Runner& runner;
  Ledger& ledger;
  Lexicon& lexicon;
  const Language& language;

 private:
  // What a name that a move accepts does to the point, whatever its state and stack.
  struct Outcome {
    Name name;
    u32 scope;
    Name qualifier, held;
  };

  void gather(const Config& config, u32 depth);
  void follow(const Move& move, const Config& config, u32 depth);
  ByteSketch first_bytes(const Move& move) const;
  void judge_names(Offer& offer);
  std::vector<Name> candidates(const Offer& offer, bool takes_unknown);
  const std::vector<Outcome>& outcomes(const Offer& offer, bool takes_unknown);

  std::vector<Point> points_;
  std::vector<std::pair<const Move*, Config>> turns_;
  FlatMap<std::array<u64, 4>, u32> ids_;
  std::deque<Offer> offers_;
  StableMap<std::array<u64, 3>, std::vector<Outcome>> outcomes_;
  std::size_t outcome_bytes_ = 0;
  std::array<Name, 2> stand_ins_{lexicon.blurred(1, false), lexicon.blurred(1, true)};
  std::vector<Name> viable_;
};

}  // namespace mw::names
