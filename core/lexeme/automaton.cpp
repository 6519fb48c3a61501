#include "lexeme/automaton.h"

#include <queue>

namespace mw {
namespace {

// A larger automaton is not explored for its detour, which is then taken to be as long as any text
// that a budget searches for.
constexpr std::size_t kMostStatesForDetour = 64;
constexpr Cost kUnknownDetour = 1 << 18;
constexpr u32 kLongestDepthFirst = 300;
constexpr u32 kMostDepthFirstSteps = 4000;

}  // namespace

Automaton::Automaton(std::unique_ptr<Machine> machine, Account& account)
    : machine_(std::move(machine)),
      sparse_(machine_->as_sparse()),
      account_(account),
      detour_(machine_->detour()) {
  dead_.shortest = kUnbounded;
  account_.charge(partition().spans.size() * sizeof(Span));
  CharState* start = intern(machine_->start());
  find_shortest(start);
  start_ = start->shortest == kUnbounded ? nullptr : start;
}

CharState* Automaton::intern(Words key) {
  if (const u32 known = keys_.find(key); known != kNone) return &states_[known];
  const Outlook outlook = machine_->outlook(key);
  if (outlook.least == kUnbounded) return &dead_;
  const auto loop_key = machine_->as_loop(key);
  const CharState* loop = loop_key ? intern(*loop_key) : nullptr;
  if (sparse_) sparse_->list_ways(key, next_ways_);
  const std::size_t moves = sparse_ ? next_ways_.size() : class_count();
  Meter::spend_states(1 + moves / 32);

  CharState& state = states_.emplace_back();
  state.next = std::make_unique<std::atomic<CharState*>[]>(moves);
  state.ways = next_ways_;
  state.id = keys_.intern(key).first;
  state.outlook = outlook;
  state.as_loop = loop;
  if (outlook.accepting || outlook.least_is_exact)
    state.shortest = outlook.accepting ? 0 : outlook.least;
  const std::size_t machine_bytes = machine_->bytes();
  account_.charge(sizeof(CharState) + 64 + 8 * (moves + key.size()) + 4 * state.ways.size() +
                  machine_bytes - std::exchange(machine_bytes_, machine_bytes));
  return &state;
}

CharState* Automaton::successor(const CharState* from, ClassId on) {
  std::atomic<CharState*>& move = *move_of(from, on);
  CharState* to = move.load(std::memory_order_relaxed);
  if (!to) {
    to = machine_->step(keys_[from->id], on, next_key_) ? intern(next_key_) : &dead_;
    move.store(to, std::memory_order_release);
  }
  return to;
}

CharState* Automaton::live_successor(const CharState* from, ClassId on) {
  CharState* to = successor(from, on);
  find_shortest(to);
  if (to->shortest != kUnbounded) return to;
  move_of(from, on)->store(&dead_, std::memory_order_release);
  return nullptr;
}

const CharState* Automaton::sparse_next(const CharState* from, ClassId on) {
  const std::atomic<CharState*>* move = move_of(from, on);
  return move ? follow(*move, from, on) : nullptr;
}

const CharState* Automaton::build_next(const CharState* from, ClassId on) {
  const std::lock_guard lock(mutex_);
  return live_successor(from, on);
}

std::optional<Bounding<const CharState*>> Automaton::bound(const CharState* state, u32 attempt) {
  const std::lock_guard lock(mutex_);
  const auto keys = machine_->bound(keys_[state->id], attempt);
  if (!keys) return std::nullopt;
  CharState *const lower = intern(keys->lower), *const upper = intern(keys->upper);
  find_shortest(lower);
  if (lower->shortest == kUnbounded) return std::nullopt;
  find_shortest(upper);
  return {{lower, upper, keys->chars_left}};
}

Cost Automaton::detour() {
  const std::lock_guard lock(mutex_);
  if (detour_ || !start_) return detour_.value_or(0);
  std::vector<const CharState*> met{start_};
  Cost longest = 0;
  for (std::size_t i = 0; i < met.size() && met.size() <= kMostStatesForDetour; ++i) {
    longest = std::max<Cost>(longest, met[i]->shortest + 1);
    for (ClassId on{}; on < class_count(); ++on) {
      const CharState* to = live_successor(met[i], on);
      if (to && std::ranges::find(met, to) == met.end()) met.push_back(to);
    }
  }
  return detour_.emplace(met.size() <= kMostStatesForDetour ? longest : kUnknownDetour);
}

// A* towards any state whose distance is known, led by the lower bounds on length.
void Automaton::find_shortest(CharState* from) {
  if (from->shortest != CharState::kUnknown) return;
  struct Visit {
    CharState* state;
    u32 depth;
    u32 parent;
  };
  std::vector<Visit> visits;
  FlatMap<u64, u32> depths;
  // Estimate, then deepest first, then the visit.
  using Entry = std::tuple<u64, u32, u32>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  const auto push = [&](CharState* state, u32 depth, u32 parent) {
    const u32 known = state->shortest;
    if (known == kUnbounded) return;
    const auto [best, is_new] = depths.insert(state->id, depth);
    if (!is_new && *best <= depth) return;
    *best = depth;
    const u32 rest = known == CharState::kUnknown ? std::max(state->outlook.least, 1u) : known;
    queue.emplace(u64{depth} + rest, ~depth, size32(visits));
    visits.push_back({state, depth, parent});
  };

  push(from, 0, kNone);
  for (; !queue.empty();) {
    const auto [estimate, order, index] = queue.top();
    queue.pop();
    const Visit visit = visits[index];
    if (visit.state->shortest != CharState::kUnknown) {
      const auto total = static_cast<u32>(std::min<u64>(estimate, CharState::kUnknown - 1));
      for (u32 at = visit.parent; at != kNone; at = visits[at].parent)
        visits[at].state->shortest = total - visits[at].depth;
      return;
    }
    Meter::spend(8 + class_count());
    for (ClassId on{}; on < class_count(); ++on)
      push(successor(visit.state, on), visit.depth + 1, index);
  }
  for (const Visit& visit : visits) visit.state->shortest = kUnbounded;
}

void Automaton::add_layer(Lengths& lengths, const CharState* from) {
  std::vector<u32> layer;
  if (lengths.accepted.empty()) {
    layer.push_back(from->id);
  } else {
    for (const u32 id : lengths.layers[lengths.layers.size() - 1]) {
      Meter::spend(4 + class_count());
      for (ClassId on{}; on < class_count(); ++on) {
        if (const CharState* to = live_successor(&states_[id], on)) layer.push_back(to->id);
      }
    }
    std::ranges::sort(layer);
    layer.erase(std::unique(layer.begin(), layer.end()), layer.end());
  }
  if (lengths.accepted.size() % 4 == 0) Meter::spend_states(1 + layer.size() / 16);
  const auto [index, is_new] = lengths.layers.intern(layer);
  if (!is_new) {
    lengths.cycle_start = index;
    return;
  }
  lengths.accepted.push_back(
      std::ranges::any_of(layer, [&](u32 id) { return states_[id].outlook.accepting; }));
  account_.charge((index == 0 ? 1500 : 48) + 8 * layer.size());
}

// Looks for one text of just this length, depth first. Nothing if the steps run out.
std::optional<bool> Automaton::has_length(const CharState* from, u32 length, u32& steps_left) {
  if (length < from->shortest || length > from->outlook.most) return false;
  if (length == from->shortest || from->outlook.gapless) return true;
  if (const bool* known = has_length_.find(pack(from->id, length))) return *known;
  if (steps_left == 0) return std::nullopt;
  --steps_left;
  Meter::spend(4 + class_count() / 4);
  std::optional<bool> found = false;
  for (ClassId on{}; on < class_count() && found == false; ++on) {
    if (const CharState* to = live_successor(from, on))
      found = has_length(to, length - 1, steps_left);
  }
  if (!found) return std::nullopt;
  account_.charge(64);
  return *has_length_.insert(pack(from->id, length), *found).first;
}

u32 Automaton::search_shortest(const CharState* from, u32 least, u32 most) {
  const std::lock_guard lock(mutex_);
  Meter::spend(2);
  if (sparse_) return sparse_->shortest(keys_[from->id], least);
  // Layers list every way from each state, where one way is enough and mostly easy to find.
  if (u32 steps = kMostDepthFirstSteps; least <= kLongestDepthFirst &&
                                        !lengths_.contains(from->id) &&
                                        has_length(from, least, steps) == true)
    return least;
  Lengths& lengths = lengths_[from->id];
  for (u64 length = least; length <= most; ++length) {
    while (lengths.cycle_start == kNone && lengths.accepted.size() <= length)
      add_layer(lengths, from);
    const u64 known = lengths.accepted.size();
    if (length >= least + known && length >= known) break;
    const u64 index = length < known ? length
                                     : lengths.cycle_start + (length - lengths.cycle_start) %
                                                                 (known - lengths.cycle_start);
    if (lengths.accepted[index]) return static_cast<u32>(length);
  }
  return kUnbounded;
}

u64 Automaton::count(const CharState* from, u32 least, u32 most, u64 cap) {
  if (!sparse_) return count(from, least, most, cap, partition().sizes);
  const std::lock_guard lock(mutex_);
  return sparse_->count(keys_[from->id], least, most, cap);
}

// Counts prefixes layer by layer. Each live prefix of a layer leads to a text of its own.
u64 Automaton::count(const CharState* from, u32 least, u32 most, u64 cap, Words sizes) {
  if (!can_finish(from, least, most)) return 0;
  if (cap <= 1 ||
      (most == kUnbounded && from->outlook.most_is_exact && from->outlook.most == kUnbounded))
    return cap;
  std::map<const CharState*, u64> layer{{from, 1}};
  FlatMap<u64, bool> met;
  u64 finished = 0;
  for (u64 length = 0; !layer.empty(); ++length) {
    std::map<const CharState*, u64> following;
    u64 begun = 0;
    const u32 least_after = least > length ? static_cast<u32>(least - length - 1) : 0;
    const u32 most_after = most == kUnbounded ? most : static_cast<u32>(most - length - 1);
    for (const auto& [state, ways] : layer) {
      Meter::spend(4 + class_count());
      met.insert(state->id, true);
      if (state->outlook.accepting && length >= least) finished = plus(finished, ways);
      for (ClassId on{}; on < class_count() && length < most; ++on) {
        const CharState* to = next(state, on);
        if (!to || !can_finish(to, least_after, most_after)) continue;
        const u64 more = times(ways, sizes[on]);
        following[to] = plus(following[to], more);
        begun = plus(begun, more);
      }
    }
    const bool has_cycle = most == kUnbounded && length >= met.size();
    if (has_cycle || plus(finished, begun) >= cap) return cap;
    layer = std::move(following);
  }
  return finished;
}

}  // namespace mw
