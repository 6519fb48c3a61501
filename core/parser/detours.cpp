// Bounds on what it costs to make the items of a distinct array differ. They must hold for the
// texts that matcher/search.h finds, which are not always the shortest.
#include <bit>

#include "parser/analysis.h"

namespace mw {
namespace {

constexpr u32 kDeepestRichScalar = 3;
// Far below kHuge, at which sums stop, so that a search can still tell the cheaper way.
constexpr Cost kPastAnyBudget = Cost{1} << 32;

}  // namespace

bool Grammar::find_item_detours(const Analysis& analysis) {
  bool found = false;
  for (Rule& rule : rules_) {
    if (!rule.distinct) continue;
    found = true;
    // The front end counted the values over the whole alphabet.
    if (analysis.has_lost_values) {
      rule.capacity = 0;
      may_lack_items_ |= rule.min_count() > 1;
    }
    std::vector<SymbolId> items;
    for (const Rule::Edge& edge : rule.all_edges()) {
      if (edge.counted) items.push_back(edge.symbol);
    }
    const std::vector<SymbolId> parts = parts_within(items, analysis);
    rule.holds_distinct = std::ranges::any_of(parts, [&](SymbolId part) {
      return kind(part) == Kind::kRule && rules_[index(part)].distinct;
    });
    if (rule.holds_distinct) {
      // A detour can then force others inside the item, so only a plan promises anything.
      rule.item_detour = kPastAnyBudget;
      continue;
    }
    // A new item takes another way somewhere inside. That costs no more than all parts together.
    for (const SymbolId part : parts)
      rule.item_detour = plus(rule.item_detour, cost(part), detour(part, analysis));
    const bool has_one_item = !parts.empty() && std::ranges::min(items) == std::ranges::max(items);
    if (rule.min_count() > 1 && has_one_item)
      rule.owed_item_detour = owed_item_detour(parts, rule.min_count(), analysis);
  }
  return found;
}

// The productive symbols that the pending ones are made of, starting with the last of those.
std::vector<SymbolId> Grammar::parts_within(std::vector<SymbolId> pending,
                                            const Analysis& analysis) const {
  FlatMap<u64, bool> met;
  std::vector<SymbolId> found;
  while (!pending.empty()) {
    const SymbolId symbol = pending.back();
    pending.pop_back();
    Meter::spend(1);
    if (!is_productive(symbol) || !met.insert(symbol, true).second) continue;
    found.push_back(symbol);
    const Words parts = analysis.parts(symbol);
    pending.insert(pending.end(), parts.begin(), parts.end());
  }
  return found;
}

Cost Grammar::detour(SymbolId symbol, const Analysis& analysis) const {
  return kind(symbol) == Kind::kLexeme     ? analysis.lexemes[index(symbol)]->detour_bytes()
         : kind(symbol) == Kind::kLiterals ? literals(symbol).longest()
         : kind(symbol) == Kind::kObject   ? object(symbol).dearest_listed()
                                           : 0;
}

// What a lexeme adds at most to be one of its `count` shortest values, if it is rich: if it has so
// many short ones.
Cost Grammar::scalar_detour(SymbolId symbol, u64 count, const Analysis& analysis) const {
  if (kind(symbol) != Kind::kLexeme) return kImpossible;
  const LexemeUse& use = lexeme(symbol);
  const Cost bytes = analysis.lexemes[index(symbol)]->bytes_for_values(use.least, use.most, count);
  return bytes == kImpossible ? bytes : bytes - std::min(bytes, cost(symbol));
}

// The search makes an item new by changing its last rich scalar, and nothing else. `parts` begins
// with the item.
Cost Grammar::owed_item_detour(Words parts, u32 count, const Analysis& analysis) const {
  const SymbolId item = parts[0];
  if (kind(item) == Kind::kLiterals) return literals(item).longest() - cost(item);
  const u64 values = std::bit_ceil(u64{count});
  if (!holds_rich_scalar(item, values, analysis)) return kImpossible;
  Cost most = 0;
  for (const SymbolId part : parts) {
    // While the items are few, a scalar with fewer values is rich too.
    Cost added = kImpossible;
    for (u64 fewer = values; fewer > 1 && added == kImpossible; fewer /= 2)
      added = scalar_detour(part, fewer, analysis);
    if (added != kImpossible) most = std::max(most, added);
  }
  return most;
}

// False if that is not plain to see.
bool Grammar::holds_rich_scalar(SymbolId symbol, u64 count, const Analysis& analysis,
                                u32 depth) const {
  Meter::spend(1);
  if (!is_productive(symbol) || depth > kDeepestRichScalar) return false;
  const auto holds = [&](SymbolId part) {
    return holds_rich_scalar(part, count, analysis, depth + 1);
  };
  if (kind(symbol) == Kind::kObject)
    return std::ranges::any_of(object(symbol).required_values(), holds);
  if (kind(symbol) != Kind::kRule) return scalar_detour(symbol, count, analysis) != kImpossible;
  return !rule(symbol).is_final(0) &&
         std::ranges::all_of(rule(symbol).all_edges(), [&](const Rule::Edge& edge) {
           return edge.source != 0 || holds(edge.symbol);
         });
}

}  // namespace mw
