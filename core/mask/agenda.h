// The places in the token trie from which a walk has yet to go on, each with a parser's set.
//
// A node's id is above its parent's, so taking the place with the lowest node first means that all
// ways to a place have arrived before it is left. Their sets are merged, and the place is left
// once. A frontier is skipped if it lies within one that was left with as much allowed.
#pragma once

#include "parser/parser.h"
#include "vocabulary/place.h"

namespace mw {

// `State` is that of the walk's guard. Only entries that agree in it are merged.
template <class State>
class Agenda {
 public:
  struct Entry {
    SetId set;
    Place place;
    State state;
  };

  Agenda(Parser& parser, const Vocabulary& vocabulary) : parser_(parser), vocabulary_(vocabulary) {}

  bool is_empty() const { return entries_.empty(); }

  void clear() {
    entries_.clear();
    waiting_.clear();
    due_.clear();
    frontiers_left_.clear();
  }

  void add(const Entry& entry) {
    if (entry.set == kNoSet) return;
    Meter::spend(8);
    if (!(parser_[entry.set].sketch & entry.place.next_bytes(vocabulary_.trie()))) return;
    waiting_.push_back(pack(entry.place.nodes().front(), size32(entries_)));
    std::ranges::push_heap(waiting_, std::greater<>());
    entries_.push_back(entry);
  }

  std::optional<Entry> take() {
    while (!due_.empty() || !waiting_.empty()) {
      if (due_.empty()) call_up();
      Entry entry = due_.back();
      sets_.clear();
      do {
        if (!is_covered(due_.back())) sets_.push_back(due_.back().set);
        due_.pop_back();
      } while (!due_.empty() && turn_of(due_.back()) == turn_of(entry));
      if (sets_.empty()) continue;
      sets_.erase(std::unique(sets_.begin(), sets_.end()), sets_.end());
      entry.set = parser_.merge(sets_);
      Meter::spend(parser_[entry.set].expect_count);
      if (entry.place.frontier) frontiers_left_.push_back(entry);
      return entry;
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kMostCompared = 8;
  static constexpr std::size_t kMostRemembered = 1 << 14;

  // Of places with the same lowest node, the largest goes first.
  auto turn_of(const Entry& entry) const {
    return std::tuple{entry.place.nodes().size(), entry.place.id(vocabulary_), entry.state.key(),
                      entry.state.doubtful};
  }

  // All that wait at the lowest node.
  void call_up() {
    const u64 node = waiting_.front() >> 32;
    while (!waiting_.empty() && waiting_.front() >> 32 == node) {
      due_.push_back(entries_[static_cast<u32>(waiting_.front())]);
      std::ranges::pop_heap(waiting_, std::greater<>());
      waiting_.pop_back();
    }
    if (due_.size() > 1)
      std::ranges::sort(due_, {},
                        [&](const Entry& one) { return std::pair{turn_of(one), one.set}; });
  }

  bool is_covered(const Entry& entry) {
    if (!entry.place.frontier) return false;
    const std::span latest =
        std::span(frontiers_left_).last(std::min(frontiers_left_.size(), kMostCompared));
    return std::ranges::any_of(latest, [&](const Entry& left) {
      return left.state.key() == entry.state.key() && left.state.doubtful == entry.state.doubtful &&
             includes(left.place, entry.place) && parser_.covers(left.set, entry.set);
    });
  }

  bool includes(Place whole, Place part) {
    if (part.nodes().size() > whole.nodes().size()) return false;
    if (inclusions_.size() > kMostRemembered) inclusions_.clear();
    const auto [answer, is_new] =
        inclusions_.insert({whole.id(vocabulary_), part.id(vocabulary_)}, false);
    if (is_new) *answer = std::ranges::includes(whole.nodes(), part.nodes());
    return *answer;
  }

  Parser& parser_;
  const Vocabulary& vocabulary_;
  std::vector<Entry> entries_;
  std::vector<u64> waiting_;  // a heap of lowest nodes, each with its entry's number
  std::vector<Entry> due_;    // the last goes first
  std::vector<Entry> frontiers_left_;
  std::vector<SetId> sets_;
  FlatMap<std::array<u64, 2>, bool> inclusions_;
};

}  // namespace mw
