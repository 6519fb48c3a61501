// Finds one way from a point to the end of the text.
//
// It tries a state's moves in their order until one leads to a word, writes that word, and never
// takes it back. Its next word depends on the point alone, so a point that it passes on a
// successful way has a successful way too: to offer only such points rules out dead ends.
#pragma once

#include "names/advisor.h"

namespace mw::names {

class Finisher {
 public:
  // A word on the way, or the end.
  struct Step {
    static constexpr Cost kUnknown = kImpossible + 1;

    std::string_view text;
    u32 bar = 0;
    Name name = kNoName;
    bool is_blurred = false;
    Config after{};
    u32 next = kNone;
    Cost cost = kUnknown;  // in bytes, from this word on
    u32 echoes = 0;        // how many of those words are blurred names
  };

  explicit Finisher(Runner& moves) : runner(moves), advisor_(moves) {
    steps_.push_back({.text = "", .cost = 0});
  }

  // The first step of the way, or kNone if the policy finds none.
  u32 way(const Config& config, Policy policy);
  // By the first policy that finds one.
  u32 way(const Config& config) {
    const u32 first = way(config, Policy::kWritten);
    return first != kNone ? first : way(config, Policy::kLoaded);
  }
  Cost cost(const Config& config) {
    const u32 first = way(config);
    return first == kNone ? kImpossible : steps_[first].cost;
  }
  bool is_end(const Config& config) { return first_step(config, Policy::kWritten, 0) == kEnd; }

  const Step& operator[](u32 step) const { return steps_[step]; }
  // Whether a space must come between a word with this bar and the step.
  bool needs_space(u32 bar, u32 step) const;
  // The way's text, cut where a blurred name stands. `visit` gets each piece and the length of the
  // name after it, which is 0 for the last.
  template <class Visit>
  void for_each_piece(u32 bar, u32 step, Visit visit) const {
    std::string text;
    for (; step != kEnd; bar = steps_[step].bar, step = steps_[step].next) {
      Meter::spend(1);
      if (needs_space(bar, step)) text += ' ';
      if (steps_[step].is_blurred) {
        visit(std::exchange(text, {}), steps_[step].text.size());
      } else {
        text += steps_[step].text;
      }
    }
    visit(text, 0);
  }

  std::size_t bytes() const { return bytes_of(steps_) + known_.bytes() + advisor_.bytes(); }

  Runner& runner;

 private:
  static constexpr u32 kEnd = 0;

  // Both give kNone if no word can come.
  u32 first_step(const Config& config, Policy policy, u32 depth);
  u32 try_moves(const Config& config, Policy policy, u32 depth);
  u32 write(const Move& move, Config config, Policy policy);

  Advisor advisor_;
  std::vector<Step> steps_;
  FlatMap<std::array<u64, 3>, u32> known_;
  std::vector<u32> trail_;
};

}  // namespace mw::names
