#include "atlas/first_bytes.h"

namespace mw {
namespace {

// The symbols that can come first in a rule, counts aside.
template <class Visit>
void for_each_opener(const Grammar& grammar, const Rule& rule, Visit visit) {
  std::vector<u32> states{0};
  FlatMap<u64, bool> met;
  for (std::size_t next = 0; next < states.size(); ++next) {
    for (const Rule::Edge& edge : rule.edges(states[next])) {
      visit(edge.symbol);
      if (grammar.is_nullable(edge.symbol) && met.insert(edge.target, true).second)
        states.push_back(edge.target);
    }
  }
}

}  // namespace

// Lists the unknown symbols that it can begin with, and passes their bytes up to their callers.
void FirstBytes::find(SymbolId wanted) {
  struct Found {
    SymbolId symbol;
    ByteSketch sketch = 0;
    u32 last_use = kNone;
  };
  std::vector<Found> found{{wanted}};
  std::vector<std::pair<u32, u32>> uses;  // the caller, and the callee's previous use
  FlatMap<u64, u32> numbers;
  for (u32 at = 0; at < found.size(); ++at) {
    const SymbolId caller = found[at].symbol;
    if (grammar_.kind(caller) != Kind::kRule) {
      found[at].sketch = grammar_.first_bytes(caller);
      continue;
    }
    for_each_opener(grammar_, grammar_.rule(caller), [&](SymbolId callee) {
      Meter::spend(2);
      if (grammar_.kind(callee) != Kind::kRule) {
        found[at].sketch |= grammar_.first_bytes(callee);
      } else if (sketches_[callee] != kUnknown) {
        found[at].sketch |= sketches_[callee];
      } else {
        const auto [number, is_new] = numbers.insert(callee, size32(found));
        if (is_new) found.push_back({callee});
        uses.emplace_back(at, std::exchange(found[*number].last_use, size32(uses)));
      }
    });
  }

  std::vector<u32> grown(found.size());
  std::iota(grown.begin(), grown.end(), 0);
  while (!grown.empty()) {
    const Found callee = found[grown.back()];
    grown.pop_back();
    for (u32 use = callee.last_use; use != kNone; use = uses[use].second) {
      ByteSketch& sketch = found[uses[use].first].sketch;
      if (callee.sketch & ~sketch) grown.push_back(uses[use].first);
      sketch |= callee.sketch;
    }
  }
  for (const Found& one : found)
    sketches_[one.symbol] = one.sketch == kUnknown ? ~ByteSketch{0} : one.sketch;
}

}  // namespace mw
