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

  // One for each class or, if the machine is sparse, for each of `ways`.
  std::unique_ptr<std::atomic<CharState*>[]> next;
  std::vector<ClassId> ways;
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

  bool is_sparse() const { return sparse_; }

  [[gnu::always_inline]] const CharState* next(const CharState* from, ClassId on) {
    if (sparse_) return sparse_next(from, on);
    return follow(from->next[on], from, on);
  }

  // Whether `test` holds for one of the sorted classes. Those that lead nowhere may be passed over.
  template <class Test>
  bool any_way(const CharState* from, std::span<const ClassId> classes, Test test) const {
    if (!sparse_ || classes.size() <= from->ways.size()) return std::ranges::any_of(classes, test);
    return std::ranges::any_of(from->ways, [&](ClassId on) {
      return std::ranges::binary_search(classes, on) && test(on);
    });
  }

  // The least length in [least, most] of a text accepted from a live state, or kUnbounded.
  u32 shortest(const CharState* from, u32 least, u32 most) {
    u32 length = from->shortest.load(std::memory_order_relaxed);
    if (length < least) {
      if (least > from->outlook.most) return kUnbounded;
      length = from->outlook.gapless ? least : search_shortest(from, least, most);
    }
    return length <= most ? length : kUnbounded;
  }

  bool can_finish(const CharState* from, u32 least, u32 most) {
    if (most == kUnbounded && (least == 0 || from->outlook.most_is_exact))
      return least <= from->outlook.most;
    return shortest(from, least, most) != kUnbounded;
  }

  // For a state whose outlook says that it has one. See `Machine::bound`.
  std::optional<Bounding<const CharState*>> bound(const CharState* state, u32 attempt);

  // How many texts of such a length are accepted, or `cap` if more are.
  u64 count(const CharState* from, u32 least, u32 most, u64 cap);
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

  // Null if the machine is sparse and has no such move.
  std::atomic<CharState*>* move_of(const CharState* from, ClassId on) const {
    if (!sparse_) return from->next.get() + on;
    const auto way = std::ranges::lower_bound(from->ways, on);
    return way != from->ways.end() && *way == on ? &from->next[way - from->ways.begin()] : nullptr;
  }

  const CharState* follow(const std::atomic<CharState*>& move, const CharState* from, ClassId on) {
    const CharState* to = move.load(std::memory_order_acquire);
    if (to && to->shortest.load(std::memory_order_relaxed) < CharState::kUnknown) return to;
    return to == &dead_ ? nullptr : build_next(from, on);
  }
  const CharState* sparse_next(const CharState* from, ClassId on);
  const CharState* build_next(const CharState* from, ClassId on);
  u32 search_shortest(const CharState* from, u32 least, u32 most);

  // These need the lock.
  CharState* intern(Words key);
  CharState* successor(const CharState* from, ClassId on);
  CharState* live_successor(const CharState* from, ClassId on);
  void find_shortest(CharState* from);
  std::optional<bool> has_length(const CharState* from, u32 length, u32& steps_left);
  void add_layer(Lengths& lengths, const CharState* from);

  std::unique_ptr<Machine> machine_;
  SparseMachine* sparse_;
  Account& account_;
  CharState dead_;
  const CharState* start_;
  std::optional<Cost> detour_;
  std::mutex mutex_;
  Interner keys_;
  std::deque<CharState> states_;
  StateKey next_key_;
  std::vector<ClassId> next_ways_;
  std::size_t machine_bytes_ = 0;
  std::map<u32, Lengths> lengths_;
  FlatMap<u64, bool> has_length_;
};

}  // namespace mw
