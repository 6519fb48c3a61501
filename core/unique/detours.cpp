#include "unique/detours.h"

#include <bit>

namespace mw {
namespace {

constexpr u32 kDeepestRichScalar = 3;
// Far below kHuge, at which sums stop, so that a search can still tell the cheaper way.
constexpr Cost kPastAnyBudget = Cost{1} << 32;

class DetourFinder {
 public:
  DetourFinder(const Grammar& grammar, const Analysis& analysis)
      : grammar_(grammar), analysis_(analysis) {}

  void fill(Rule& rule) {
    DistinctItems& distinct = *rule.distinct;
    // The front end counted the values over the whole alphabet.
    if (analysis_.has_lost_values) distinct.capacity = 0;
    std::vector<SymbolId> items;
    for (const Rule::Edge& edge : rule.all_edges()) {
      if (edge.counted) items.push_back(edge.symbol);
    }
    const std::vector<SymbolId> parts = parts_within(items);
    distinct.holds_distinct = std::ranges::any_of(parts, [&](SymbolId part) {
      return grammar_.kind(part) == Kind::kRule && grammar_.rule(part).distinct;
    });
    if (distinct.holds_distinct) {
      // A detour can then force others inside the item, so only a plan promises anything.
      distinct.detour = kPastAnyBudget;
      return;
    }
    // A new item takes another way somewhere inside. That costs no more than all parts together.
    for (const SymbolId part : parts)
      distinct.detour = plus(distinct.detour, grammar_.cost(part), detour(part));
    const bool has_one_item = !parts.empty() && std::ranges::min(items) == std::ranges::max(items);
    if (rule.min_count() > 1 && has_one_item)
      distinct.owed_detour = owed_item_detour(parts, rule.min_count());
  }

 private:
  // The productive symbols that the pending ones are made of, starting with the last of those.
  std::vector<SymbolId> parts_within(std::vector<SymbolId> pending) {
    FlatMap<u64, bool> met;
    std::vector<SymbolId> found;
    while (!pending.empty()) {
      const SymbolId symbol = pending.back();
      pending.pop_back();
      Meter::spend(1);
      if (!grammar_.is_productive(symbol) || !met.insert(symbol, true).second) continue;
      found.push_back(symbol);
      const Symbols parts = analysis_.parts(symbol);
      pending.insert(pending.end(), parts.begin(), parts.end());
    }
    return found;
  }

  Cost detour(SymbolId symbol) {
    return grammar_.kind(symbol) == Kind::kLexeme
               ? analysis_.lexemes[grammar_.index(symbol)]->detour_bytes()
           : grammar_.kind(symbol) == Kind::kLiterals ? grammar_.literals(symbol).longest()
           : grammar_.kind(symbol) == Kind::kObject   ? grammar_.object(symbol).dearest_change()
                                                      : 0;
  }

  // What a lexeme adds at most to be one of its `count` shortest values, if it is rich: if it has
  // so many short ones.
  Cost scalar_detour(SymbolId symbol, u64 count) {
    if (grammar_.kind(symbol) != Kind::kLexeme) return kImpossible;
    const LexemeUse& use = grammar_.lexeme(symbol);
    const Cost bytes =
        analysis_.lexemes[grammar_.index(symbol)]->bytes_for_values(use.least, use.most, count);
    return bytes == kImpossible ? bytes : bytes - std::min(bytes, grammar_.cost(symbol));
  }

  // The search makes an item new by changing its last rich scalar, and nothing else. `parts` begins
  // with the item.
  Cost owed_item_detour(Symbols parts, u32 count) {
    const SymbolId item = parts[0];
    if (grammar_.kind(item) == Kind::kLiterals)
      return grammar_.literals(item).longest() - grammar_.cost(item);
    const u64 values = std::bit_ceil(u64{count});
    if (!holds_rich_scalar(item, values)) return kImpossible;
    Cost most = 0;
    for (const SymbolId part : parts) {
      // While the items are few, a scalar with fewer values is rich too.
      Cost added = kImpossible;
      for (u64 fewer = values; fewer > 1 && added == kImpossible; fewer /= 2)
        added = scalar_detour(part, fewer);
      if (added != kImpossible) most = std::max(most, added);
    }
    return most;
  }

  // False if that is not plain to see.
  bool holds_rich_scalar(SymbolId symbol, u64 count, u32 depth = 0) {
    Meter::spend(1);
    if (!grammar_.is_productive(symbol) || depth > kDeepestRichScalar) return false;
    const auto holds = [&](SymbolId part) { return holds_rich_scalar(part, count, depth + 1); };
    if (grammar_.kind(symbol) == Kind::kObject)
      return std::ranges::any_of(grammar_.object(symbol).required_values(), holds);
    if (grammar_.kind(symbol) != Kind::kRule) return scalar_detour(symbol, count) != kImpossible;
    return !grammar_.rule(symbol).is_final(0) &&
           std::ranges::all_of(grammar_.rule(symbol).all_edges(), [&](const Rule::Edge& edge) {
             return edge.source != 0 || holds(edge.symbol);
           });
  }

  const Grammar& grammar_;
  const Analysis& analysis_;
};

}  // namespace

void find_detours(Rule& rule, const Grammar& grammar, const Analysis& analysis) {
  DetourFinder(grammar, analysis).fill(rule);
}

}  // namespace mw
