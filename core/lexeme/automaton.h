// A deterministic automaton over classes of characters, built as it is used and shared between
// threads. Known transitions are read without a lock.
//
// `next` never returns a state from which no text is accepted. Length bounds stay outside the
// states: `shortest` says whether, and how soon, a state can finish within them.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "lexeme/machine.h"
#include "vocabulary/place.h"

namespace mw {

struct CharState {
  static constexpr u32 kUnknown = kUnbounded - 1;

  std::unique_ptr<std::atomic<CharState*>[]> next;
  std::atomic<u32> shortest{kUnknown};  // kUnbounded for a dead state
  u32 id = kNone;
  Outlook outlook;
  // If set, this state is `as_loop` with `outlook`'s bounds on the length.
  const CharState* as_loop = nullptr;
};

class Automaton {
 public:
  Automaton(std::unique_ptr<Machine> machine, Account& account);

  const Partition& partition() const { return machine_->partition; }
  u32 class_count() const { return size32(partition().sizes); }
  // How many characters it can take to turn away from one text and finish another.
  Cost detour();
  // Null if the language is empty.
  const CharState* start() const { return start_; }

  const CharState* next(const CharState* from, ClassId on) {
    const CharState* to = from->next[on].load(std::memory_order_acquire);
    if (to && to->shortest.load(std::memory_order_relaxed) < CharState::kUnknown) return to;
    return to == &dead_ ? nullptr : build_next(from, on);
  }

  // The least length in [least, most] of a text accepted from a live state, or kUnbounded.
  u32 shortest(const CharState* from, u32 least, u32 most) {
    u32 length = from->shortest.load(std::memory_order_relaxed);
    if (length < least) {
      if (least > from->outlook.most) return kUnbounded;
      length = from->outlook.gapless ? least : shortest_by_layers(from, least, most);
    }
    return length <= most ? length : kUnbounded;
  }

  bool can_finish(const CharState* from, u32 least, u32 most) {
    if (most == kUnbounded && (least == 0 || from->outlook.most_is_exact))
      return least <= from->outlook.most;
    return shortest(from, least, most) != kUnbounded;
  }

  // How many texts of such a length are accepted, or `cap` if more are.
  u64 count(const CharState* from, u32 least, u32 most, u64 cap) {
    return count(from, least, most, cap, partition().sizes);
  }
  // The same, of only so many characters of each class, and at least one.
  u64 count(const CharState* from, u32 least, u32 most, u64 cap, Words sizes);

 private:
  // Which lengths are accepted from one state. The sets of states after 0, 1, 2 ... characters
  // repeat sooner or later, and from then on so do the answers.
  struct Lengths {
    Interner layers;
    std::vector<bool> accepted;
    u32 cycle_start = kNone;
  };

  const CharState* build_next(const CharState* from, ClassId on);
  u32 shortest_by_layers(const CharState* from, u32 least, u32 most);

  // These need the lock.
  CharState* intern(Words key);
  CharState* successor(const CharState* from, ClassId on);
  CharState* live_successor(const CharState* from, ClassId on);
  void find_shortest(CharState* from);
  void add_layer(Lengths& lengths, const CharState* from);

  std::unique_ptr<Machine> machine_;
  Account& account_;
  CharState dead_;
  const CharState* start_;
  std::optional<Cost> detour_;
  std::mutex mutex_;
  Interner keys_;
  std::deque<CharState> states_;
  StateKey next_key_;
  std::size_t machine_bytes_ = 0;
  std::map<u32, Lengths> lengths_;
};

}  // namespace mw
