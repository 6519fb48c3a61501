#include "grammar/rule.h"

namespace mw {

Rule::Rule(Symbols symbols, CodeReader numbers) {
  min_count_ = numbers.next();
  max_count_ = numbers.next();
  const Words flags = numbers.take(2);
  if (flags[0] == kDistinct) distinct = DistinctItems{flags[1]};
  needs_repeat = flags[0] == kRepeating;
  is_counted_ = distinct || min_count_ > 0 || max_count_ != kUnbounded;
  const Words finals = numbers.take(numbers.next());
  u32 last_state = finals.empty() ? 0 : std::ranges::max(finals);
  edges_.reserve(symbols.size());
  for (const SymbolId symbol : symbols) {
    const Words edge = numbers.take(3);
    edges_.push_back({edge[0], symbol, edge[1], is_counted_ && edge[2] != 0});
    last_state = std::max({last_state, edge[0], edge[1]});
  }
  Meter::spend(last_state);
  states_.resize(std::size_t{last_state} + 2);
  for (const u32 state : finals) states_[state].is_final = true;
  if (!std::ranges::is_sorted(edges_, {}, &Edge::source))
    std::ranges::stable_sort(edges_, {}, &Edge::source);
}

// Edges mostly lead forwards, so going through them backwards settles in a pass or two.
void Rule::relax(Cost* layer, std::span<const Cost> costs) const {
  for (bool changed = true; std::exchange(changed, false);) {
    Meter::spend(1 + edges_.size() / 4);
    for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge) {
      const Cost cost = plus(costs[edge->symbol], layer[edge->target]);
      if (edge->counted || cost >= layer[edge->source]) continue;
      layer[edge->source] = cost;
      changed = true;
    }
  }
}

Cost Rule::evaluate(std::span<const Cost> costs) {
  const u32 width = state_count();
  table_.resize(width);
  for (u32 state = 0; state < width; ++state) table_[state] = is_final(state) ? 0 : kImpossible;
  relax(table_.data(), costs);

  slope_ = kImpossible;
  const u64 layers = is_counted_ ? std::min<u64>(max_count_, u64{min_count_} + width) : 0;
  for (u64 k = 1; k <= layers && slope_ == kImpossible; ++k) {
    Meter::spend(width);
    table_.resize(table_.size() + width, kImpossible);
    Cost* const layer = &table_[k * width];
    const Cost* const previous = layer - width;
    for (const Edge& edge : edges_) {
      if (edge.counted)
        layer[edge.source] =
            std::min(layer[edge.source], plus(costs[edge.symbol], previous[edge.target]));
    }
    relax(layer, costs);

    const auto live = static_cast<u32>(
        std::find_if(layer, layer + width, [](Cost cost) { return cost < kHuge; }) - layer);
    const Cost step =
        live < width && layer[live] >= previous[live] ? layer[live] - previous[live] : 0;
    if (std::equal(previous, previous + width, layer,
                   [&](Cost before, Cost after) { return plus(before, step) == after; }))
      slope_ = step;
  }
  return plus(rest(0, {}), repeat_cost());
}

// A cheapest path takes fewer edges than there are states beyond those that it must.
Cost Rule::counted_rest(u32 state, Earlier earlier) const {
  const u32 count = earlier.count;
  if (count > max_count_) return kImpossible;
  const u64 width = state_count();
  const u64 last_layer = table_.size() / width - 1;
  const u64 fewest = min_count_ - std::min(min_count_, count);
  const u64 most =
      std::min<u64>({max_count_ - count, fewest + width, std::max(fewest, last_layer)});
  Cost best = kImpossible;
  for (u64 more = fewest; more <= most; ++more) {
    const u64 layer = std::min(more, last_layer);
    const Cost cost = plus(table_[layer * width + state], times(more - layer, slope_));
    best = std::min(best,
                    distinct ? plus(cost, distinct->detours(earlier, more, more == fewest)) : cost);
  }
  return best;
}

void Rule::finish(std::span<const Cost> costs) {
  // Empty rounds are never counted, since any number of them is there for nothing.
  if (std::ranges::any_of(
          edges_, [&](const Edge& edge) { return edge.counted && costs[edge.symbol] == 0; })) {
    min_count_ = 0;
    evaluate(costs);
  }
  std::erase_if(edges_, [&](const Edge& edge) {
    return costs[edge.symbol] == kImpossible ||
           (!is_counted_ && table_[edge.target] == kImpossible);
  });
  u32 at = 0;
  for (u32 state = 0; state < states_.size(); ++state) {
    while (at < edges_.size() && edges_[at].source < state) ++at;
    states_[state].first_edge = at;
  }
}

}  // namespace mw
