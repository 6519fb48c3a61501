#include "budget/path.h"

#include <queue>

namespace mw {
namespace {

// While more counted edges than this are owed, they are taken one at a time, each the cheapest.
constexpr u32 kMostOwedInSearch = 6;
constexpr std::size_t kMostTries = 1 << 18;
constexpr std::size_t kMostEdges = 1 << 17;

class PathFinder {
 public:
  PathFinder(const Grammar& grammar, const Rule& rule, const Weigh& weigh)
      : grammar_(grammar), rule_(rule), weigh_(weigh) {}

  // Goes on to the rule's end or, with `one_count`, just over the next counted edge.
  bool extend(u32& state, u32& count, bool one_count, std::vector<Rule::Edge>& edges) {
    tries_.assign({{nullptr, state, count, kNone, 0, true}});
    reached_.clear();
    queue_ = {};
    push(0);
    while (!queue_.empty() && tries_.size() < kMostTries) {
      const u32 index = std::get<2>(queue_.top());
      queue_.pop();
      Try& next = tries_[index];
      if (!std::exchange(next.is_weighed, true)) {
        next.tokens = plus(tries_[next.parent].tokens, weigh_(next.edge->symbol));
        if (next.tokens != kImpossible) push(index);
        continue;
      }
      if (!reached_.insert(pack(next.state, next.count), true).second) continue;
      if (one_count ? next.edge && next.edge->counted : rule_.can_end(next.state, next.count)) {
        state = next.state;
        count = next.count;
        const auto first = static_cast<std::ptrdiff_t>(edges.size());
        for (u32 at = index; at != 0; at = tries_[at].parent) edges.push_back(*tries_[at].edge);
        std::reverse(edges.begin() + first, edges.end());
        return true;
      }
      branch(index);
    }
    return false;
  }

 private:
  struct Try {
    const Rule::Edge* edge;
    u32 state, count, parent;
    TokenCount tokens;  // a lower bound, until the edge is weighed
    bool is_weighed;
  };

  void branch(u32 index) {
    const Try from = tries_[index];
    for (const Rule::Edge& edge : rule_.edges(from.state)) {
      Meter::spend(2);
      const u32 count = edge.counted ? rule_.one_more(from.count) : from.count;
      const bool is_empty = grammar_.is_nullable(edge.symbol);
      if (rule_.rest(edge.target, {count}) == kImpossible || (is_empty && edge.counted)) continue;
      tries_.push_back({&edge, edge.target, count, index, from.tokens + !is_empty, is_empty});
      push(size32(tries_) - 1);
    }
  }

  // Of equals, one that needs no weighing goes first.
  void push(u32 index) {
    const Try& next = tries_[index];
    queue_.emplace(next.tokens + (rule_.rest(next.state, {next.count}) > 0), !next.is_weighed,
                   index);
  }

  const Grammar& grammar_;
  const Rule& rule_;
  const Weigh& weigh_;
  std::vector<Try> tries_;
  FlatMap<u64, bool> reached_;
  using Entry = std::tuple<TokenCount, bool, u32>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue_;
};

}  // namespace

std::optional<Row> as_row(const Path& path) {
  std::vector<Rule::Edge> edges = path.before;
  const u64 written_rounds = std::min<u64>(path.rounds, 2);
  for (u64 round = 0; round < written_rounds; ++round)
    edges.insert(edges.end(), path.round.begin(), path.round.end());
  edges.insert(edges.end(), path.after.begin(), path.after.end());

  Row row;
  const auto symbol = &Rule::Edge::symbol;
  for (const Rule::Edge& edge : edges) {
    if (!edge.counted) {
      row.after.push_back(edge);
      continue;
    }
    if (row.items > 0 && edge.symbol != row.item) return std::nullopt;
    if (row.items > 1 && !std::ranges::equal(row.after, row.between, {}, symbol, symbol))
      return std::nullopt;
    (row.items++ == 0 ? row.before : row.between) = std::exchange(row.after, {});
    row.item = edge.symbol;
  }
  row.items += path.rounds - written_rounds;
  return row;
}

std::optional<Path> cheapest_path(const Grammar& grammar, const Rule& rule, u32 state, u32 count,
                                  const Weigh& weigh) {
  PathFinder finder(grammar, rule, weigh);
  Path path;
  const auto owed = [&] { return rule.min_count() - std::min(rule.min_count(), count); };
  while (owed() > kMostOwedInSearch) {
    std::vector<Rule::Edge> leg;
    const u32 from = state;
    if (!finder.extend(state, count, true, leg)) return std::nullopt;
    const u32 more = owed() - kMostOwedInSearch;
    if (path.rounds == 0 && state == from && rule.rest(state, {count + more}) != kImpossible) {
      path.round = std::move(leg);
      path.rounds = more + 1;
      count += more;
    } else {
      path.before.insert(path.before.end(), leg.begin(), leg.end());
      if (path.before.size() > kMostEdges) return std::nullopt;
    }
  }
  if (!finder.extend(state, count, false, path.after)) return std::nullopt;
  return path;
}

}  // namespace mw
