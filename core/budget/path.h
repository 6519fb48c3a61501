// Finds the way through a rule that takes the fewest tokens. A round that a minimum count asks for
// many times is noted once.
#pragma once

#include <functional>

#include "budget/plan.h"
#include "grammar/grammar.h"

namespace mw {

struct Path {
  // `round` stands between the other two, so many times.
  std::vector<Rule::Edge> before, round, after;
  u64 rounds = 0;
};

// A path whose counted edges are all of one symbol, with the same symbols between them.
struct Row {
  std::vector<Rule::Edge> before, between, after;
  SymbolId item = kNoSymbol;
  u64 items = 0;
};

std::optional<Row> as_row(const Path& path);

// The tokens that a symbol takes. Only symbols that may be on the way are weighed.
using Weigh = std::function<TokenCount(SymbolId)>;

std::optional<Path> cheapest_path(const Grammar& grammar, const Rule& rule, u32 state, u32 count,
                                  const Weigh& weigh);

}  // namespace mw
