// A rule's body: an automaton over symbols, with an optional count of the marked edges taken.
//
// Counts are never unrolled. A table holds, for each state, the cost of finishing with exactly k
// more counted edges. It stops growing once one more edge adds the same to every state, which for
// an array is just past its prefix, however large `minItems` is.
#pragma once

#include "lexeme/machine.h"
#include "unique/distinct_items.h"

namespace mw {

class Rule {
 public:
  // What is asked of the counted symbols, as JSON values.
  enum Items : u32 { kAnyItems, kDistinct, kRepeating };

  struct Edge {
    u32 source;
    SymbolId symbol;
    u32 target;
    bool counted;
  };

  Rule(Symbols symbols, CodeReader numbers);

  // Fills the table from the symbols' costs, and gives the rule's own.
  Cost evaluate(std::span<const Cost> costs);
  // Once costs are final: drops dead edges, and indexes the rest.
  void finish(std::span<const Cost> costs);

  std::span<const Edge> all_edges() const { return edges_; }
  std::span<const Edge> edges(u32 state) const {
    return {edges_.data() + states_[state].first_edge,
            edges_.data() + states_[state + 1].first_edge};
  }
  bool can_end(u32 state, u32 count) const {
    return states_[state].is_final && count >= min_count_;
  }
  bool is_final(u32 state) const { return states_[state].is_final; }
  u32 min_count() const { return min_count_; }
  bool is_counted() const { return is_counted_; }
  // Counts that no bound tells apart are one.
  u32 one_more(u32 count) const {
    return max_count_ == kUnbounded && !distinct ? std::min(count + 1, min_count_) : count + 1;
  }

  // Whether the count is enough, and the rule can finish as easily after so many more.
  bool has_room_for(u32 count, u32 more) const {
    return count >= min_count_ && u64{count} + more + state_count() < max_count_;
  }

  // Whether the rule can finish after `count` in every way that it can after `other`.
  bool covers(u32 count, u32 other) const {
    return max_count_ == kUnbounded ? count >= other : min_count_ <= count && count <= other;
  }
  // Whether two counts together cover all that lie between them.
  bool covers_between(u32 low, u32 high) const { return high - low - 1 <= max_count_ - min_count_; }

  // The cost of finishing, or kImpossible.
  Cost rest(u32 state, Earlier earlier) const {
    return is_counted_ ? counted_rest(state, earlier) : table_[state];
  }

  bool remembers_items() const { return distinct || needs_repeat; }
  // What two equal items add at most. They are no longer than the shortest array of two.
  Cost repeat_cost() const { return needs_repeat ? rest(0, {}) : 0; }

  std::optional<DistinctItems> distinct;
  // An array that may close only once two of its items are equal. `rest` leaves that out.
  bool needs_repeat = false;

 private:
  struct State {
    u32 first_edge = 0;
    bool is_final = false;
  };

  u32 state_count() const { return size32(states_) - 1; }
  void relax(Cost* layer, std::span<const Cost> costs) const;
  Cost counted_rest(u32 state, Earlier earlier) const;

  u32 min_count_;
  u32 max_count_;
  bool is_counted_;
  std::vector<State> states_;
  std::vector<Edge> edges_;
  std::vector<Cost> table_;
  Cost slope_ = kImpossible;  // of the layers past the table
};

}  // namespace mw
