// The pieces of one text that begin and end at marked places.
//
// The machine is the trie of the suffixes that begin at a start, and it is never built ahead. A
// state is a run of `starts_` whose suffixes agree for `depth` characters. When the state is first
// met, its run is sorted by the next character, which makes each child a run within it. Sorting a
// child later moves nothing out of the child, so a parent's order lasts. That is a radix sort of
// the suffix array that goes only where masks go: making the machine is one pass over the text,
// and a state costs as much as its piece has occurrences.
//
// A piece that occurs once is named by where it has got to, whatever its start. Quotes of one
// passage then share their states, and their masks. A passage that occurs many times is compared
// once, as a block, and for as far as its occurrences agree the first stands for them all.
#include <cstring>
#include <numeric>

#include "lexeme/machine.h"

namespace mw {
namespace {

// A word of the code is a character and these marks, as in `ir/source.py`.
constexpr u32 kMayStart = 1 << 21;
constexpr u32 kMayEnd = 1 << 22;
constexpr u32 kCharacter = kMayStart - 1;

constexpr u32 kOccurrencesPerStep = 16;
// A shorter run is simply scanned whenever it is asked about.
constexpr u32 kLongRun = 32;
constexpr u32 kLongestComparedRun = 256;

class QuoteMachine final : public SparseMachine {
 public:
  QuoteMachine(Words text, const CharSet& usable) {
    Meter::spend(text.size() / 4);
    const std::vector<ClassId> class_of = classify(text, usable);
    places_.assign(text.size() + 1, {kNoClass, kUnbounded});
    for (u32 at = 0; at < text.size(); ++at) {
      places_[at].next = class_of[text[at] & kCharacter];
      if (places_[at].next == kNoClass) {
        walls_.push_back(at);
        continue;
      }
      if (text[at] & kMayStart) starts_.push_back(at);
      if (text[at] & kMayEnd) ends_.push_back(at + 1);
    }
    walls_.push_back(size32(text));
    for (const u32 end : ends_) {
      places_[end].to_end = 0;
      for (u32 at = end; at-- > 0 && places_[at].next != kNoClass && places_[at].to_end != 0;) {
        places_[at].to_end = end - at;
        longest_gap_ = std::max(longest_gap_, end - at + 1);
      }
    }
  }

  // A state is one place, or a run's first index, size and depth, and its `agreement`.
  StateKey start() override { return {0, size32(starts_), 0, 0}; }

  bool step(Words state, ClassId on, StateKey& next) override {
    const Run run = run_of(state);
    const auto child = std::ranges::equal_range(
        run.starts, on, {}, [&](u32 start) { return places_[start + run.depth].next; });
    if (child.empty()) return false;
    if (child.size() == 1) {
      next.assign({child[0] + run.depth + 1});
    } else {
      const auto first = static_cast<u32>(&child[0] - starts_.data());
      const u32 agreed = state[3] > 1 ? state[3] - 1 : agreement({child, run.depth + 1});
      next.assign({first, size32(child), run.depth + 1, agreed});
    }
    return true;
  }

  Outlook outlook(Words state) override {
    Outlook outlook;
    outlook.least = shortest(state, 0);
    outlook.least_is_exact = true;
    outlook.accepting = outlook.least == 0;
    return outlook;
  }

  void list_ways(Words state, std::vector<ClassId>& ways) override {
    if (state.size() > 1 && state[3] == 0) sort_run(state[0], state[1], state[2]);
    ways.clear();
    for_each_child(run_of(state), [&](ClassId on, Words) { ways.push_back(on); });
  }

  u32 shortest(Words state, u32 least) override {
    const Run run = run_of(state);
    if (is_root(state)) least = std::max(least, 1u);
    if (state.size() > 1 && least < state[3])
      return shortest_in({run.starts.first(1), run.depth}, least);
    if (least == 0 || run.starts.size() < kLongRun) return shortest_in(run, least);
    const std::array<u64, 2> key{pack(state[0], run.depth), least};
    if (const u32* known = shortest_.find(key)) return *known;
    return *shortest_.insert(key, shortest_in(run, least)).first;
  }

  // Depth first and without making states, since a count may pass through most of the text.
  u64 count(Words state, u32 least, u32 most, u64 cap) override {
    if (is_root(state)) least = std::max(least, 1u);
    const Run top = run_of(state);
    // Pieces with one start differ, so one occurrence may settle it.
    if (!top.starts.empty() && count_ends(top.starts[0] + top.depth, least, most) >= cap)
      return cap;
    u64 found = 0;
    std::vector<Run> pending{top};
    while (!pending.empty() && found < cap) {
      const Run run = pending.back();
      pending.pop_back();
      const u32 length = run.depth - top.depth;
      Meter::spend(1);
      if (run.starts.size() == 1) {
        found +=
            count_ends(run.starts[0] + run.depth, least - std::min(least, length), most - length);
        continue;
      }
      found += length >= least && shortest_in(run, 0) == 0;
      if (length == most || run.starts.empty()) continue;
      sort_run(static_cast<u32>(run.starts.data() - starts_.data()), size32(run.starts), run.depth);
      for_each_child(run, [&](ClassId, Words child) { pending.push_back({child, run.depth + 1}); });
    }
    return std::min(found, cap);
  }

  // To the first end of another occurrence, and on to the end after it.
  std::optional<Cost> detour() const override { return 2 * Cost{longest_gap_}; }

  std::size_t bytes() const override {
    return sizeof(Place) * places_.size() + 64 * shortest_.size() +
           sizeof(u32) * (starts_.capacity() + ends_.capacity() + walls_.capacity());
  }

 private:
  // Between two characters.
  struct Place {
    ClassId next;
    u32 to_end;  // characters up to the nearest end, or kUnbounded if a wall comes first
    bool operator==(const Place&) const = default;
  };

  // The occurrences have got to `start + depth`.
  struct Run {
    Words starts;
    u32 depth;
  };

  static bool is_root(Words state) { return state.size() > 1 && state[2] == 0; }

  Run run_of(Words state) const {
    if (state.size() == 1) return {state, 0};
    return {Words(starts_).subspan(state[0], state[1]), state[2]};
  }

  // Gives each usable character of the text a class of its own.
  std::vector<ClassId> classify(Words text, const CharSet& usable) {
    u32 highest = 0;
    for (const u32 word : text) highest = std::max(highest, word & kCharacter);
    std::vector<ClassId> class_of(highest + 1, kNoClass);
    for (const u32 word : text) class_of[word & kCharacter] = ClassId{};
    for (u32 code = 0; code <= highest; ++code) {
      if (class_of[code] == kNoClass) continue;
      class_of[code] = contains(usable, code) ? ClassId{size32(partition.sizes)} : kNoClass;
      if (class_of[code] == kNoClass) continue;
      partition.spans.push_back({code, code, class_of[code]});
      partition.sizes.push_back(1);
    }
    return class_of;
  }

  // For how many places the occurrences are sure to be alike.
  u32 agreement(Run run) const {
    if (run.starts.size() < kLongRun) return 0;
    const std::span<const Place> first = std::span(places_).subspan(run.starts.back() + run.depth);
    // Most pieces are never gone on with, so the look ahead grows with the piece.
    std::size_t length = std::min({size32(first), 2 * run.depth, kLongestComparedRun}),
                compared = 0;
    for (std::size_t i = 0; i < run.starts.size() && length > 0; ++i) {
      const std::span<const Place> other = std::span(places_).subspan(run.starts[i] + run.depth);
      compared += length = std::min(length, other.size());
      if (std::memcmp(first.data(), other.data(), length * sizeof(Place)) != 0)
        length = std::ranges::mismatch(first, other).in1 - first.begin();
    }
    Meter::spend(compared / (4 * kOccurrencesPerStep));
    return static_cast<u32>(length);
  }

  // A run that is in order is left alone, as its children may have been sorted since.
  void sort_run(u32 first, u32 size, u32 depth) {
    Meter::spend(size / kOccurrencesPerStep);
    const std::span<u32> run = std::span(starts_).subspan(first, size);
    const u32 wall = size32(partition.sizes);
    const auto next = [&](u32 start) { return std::min<u32>(places_[start + depth].next, wall); };
    if (std::ranges::is_sorted(run, {}, next)) return;
    std::vector<u64> keyed(size);
    std::ranges::transform(run, keyed.begin(), [&](u32 start) { return pack(next(start), start); });
    if (size < wall / 4 + 16) {
      std::ranges::sort(keyed);
      std::ranges::transform(keyed, run.begin(), [](u64 key) { return static_cast<u32>(key); });
      return;
    }
    std::vector<u32> slots(wall + 2);
    for (const u64 key : keyed) ++slots[(key >> 32) + 1];
    std::partial_sum(slots.begin(), slots.end(), slots.begin());
    for (const u64 key : keyed) run[slots[key >> 32]++] = static_cast<u32>(key);
  }

  // Of a sorted run.
  template <class Visit>
  void for_each_child(Run run, Visit visit) const {
    const auto next = [&](u32 start) { return places_[start + run.depth].next; };
    for (Words rest = run.starts; !rest.empty() && next(rest[0]) != kNoClass;) {
      const ClassId on = next(rest[0]);
      const std::size_t size = std::ranges::upper_bound(rest, on, {}, next) - rest.begin();
      visit(on, rest.first(size));
      rest = rest.subspan(size);
    }
  }

  u32 room_after(u32 at) const { return *std::ranges::lower_bound(walls_, at) - at; }

  u32 shortest_in(Run run, u32 least) const {
    u32 beyond = kUnbounded;
    std::size_t seen = 0;
    for (; seen < run.starts.size() && beyond > 0; ++seen) {
      const u32 at = run.starts[seen] + run.depth;
      if (least == 0 || least <= room_after(at))
        beyond = std::min(beyond, places_[at + least].to_end);
    }
    Meter::spend(seen / kOccurrencesPerStep);
    return beyond == kUnbounded ? beyond : least + beyond;
  }

  u64 count_ends(u32 at, u32 least, u32 most) const {
    most = std::min(most, room_after(at));
    if (least > most) return 0;
    return std::ranges::upper_bound(ends_, at + most) - std::ranges::lower_bound(ends_, at + least);
  }

  std::vector<Place> places_;
  std::vector<u32> starts_;
  std::vector<u32> ends_;
  std::vector<u32> walls_;  // the characters that cannot be written, and the text's end
  u32 longest_gap_ = 1;
  FlatMap<std::array<u64, 2>, u32> shortest_;
};

}  // namespace

std::unique_ptr<Machine> make_quote_machine(CodeReader code, const CharSet& usable) {
  return std::make_unique<QuoteMachine>(code.take_rest(), usable);
}

}  // namespace mw
