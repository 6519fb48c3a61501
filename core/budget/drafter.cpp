#include "budget/drafter.h"

namespace mw {
namespace {

// Which of these is the cheapest depends on what stands around them.
constexpr std::size_t kMostOptions = 5;
constexpr std::size_t kMostWeighedLiterals = 4096;

}  // namespace

const Ending& Drafter::rest(Item item) {
  const Key key{pack(item.symbol, item.state), item.frame};
  if (const auto known = rests_.find(key); known != rests_.end()) return known->second;

  const bool ends_item = !parser_.is_object(item) && (item.state & Item::kEndsDistinctItem);
  Seen seen = parser_.has_frame(item) ? parser_.frame(item).seen : Seen{};
  seen.guessed += ends_item;
  std::optional<Ending> ending;
  if (parser_.is_object(item)) {
    // The parser's own bits may move while the members are written.
    Progress progress = parser_.progress(item);
    const Bits bits(progress.seen, progress.seen + grammar_.object(item.symbol).words());
    progress.seen = bits.data();
    ending = rest_of_object({item.symbol, progress, seen}, item.phase(), item.member(), kDepth);
  } else {
    ending = rest_of_rule(item.symbol, item.state & ~Item::kEndsDistinctItem,
                          parser_.count_of(item) + ends_item, seen, kDepth);
  }
  if (!ending) {
    const Completion found = completer_.complete(parser_.set_of(item));
    ending = {found.draft};
    if (seen.guessed > 0 && found.has_compared_values) ending->unsure_bytes = found.draft.bytes;
  }
  if (ends_item && !ending->unsure_bytes) ending->unsure_bytes = 0;
  return rests_[key] = std::move(*ending);
}

// A few whole texts of a symbol, the cheapest first.
const std::vector<Draft>& Drafter::options(SymbolId symbol, Depth depth) {
  const Kind kind = grammar_.kind(symbol);
  const Key key{symbol, kind < Kind::kRule ? 0 : depth};
  if (const auto known = options_.find(key); known != options_.end()) return known->second;
  Meter::spend(8);
  std::vector<Draft> drafts;
  if (!grammar_.is_productive(symbol)) return options_[key];
  if (grammar_.is_nullable(symbol)) {
    drafts = {Draft::empty()};
  } else if (kind == Kind::kLexeme) {
    const auto [lexeme, start] = scanner_.start_of(symbol);
    drafts = filler_.endings(*lexeme, start);
  } else if (kind == Kind::kLiterals) {
    drafts = literal_options(symbol, kMostOptions);
  } else if (kind == Kind::kScoped) {
    drafts = {speller_.draft(scanner_.reader(symbol).ending(0))};
  } else if (kind == Kind::kTokens) {
    drafts = {speller_.whole_token(grammar_.token_set(symbol).example)};
  } else if (kind == Kind::kRule && depth > 0) {
    drafts = rule_options(symbol, depth - 1);
  } else if (kind == Kind::kRule) {
    drafts = {in_fewest_bytes(symbol, kDepthInBytes)};
  } else if (depth > 0) {
    const Bits none(grammar_.object(symbol).words());
    const Object start{symbol, {0, 0, 0, none.data()}, {}};
    if (auto ending = rest_of_object(start, Phase::kUnopened, 0, depth - 1))
      drafts = {ending->draft};
  }
  if (drafts.empty() && kind >= Kind::kRule)
    drafts = {completer_.complete(parser_.set_of(symbol)).draft};
  return options_[key] = std::move(drafts);
}

const Draft& Drafter::text(SymbolId symbol, Depth depth) {
  static const Draft none;
  const std::vector<Draft>& drafts = options(symbol, depth);
  return drafts.empty() ? none : drafts[0];
}

const Draft& Drafter::in_fewest_bytes(SymbolId symbol, Depth depth) {
  if (grammar_.kind(symbol) != Kind::kRule || grammar_.is_nullable(symbol)) return text(symbol, 0);
  const Key key{symbol, depth};
  if (const auto known = in_fewest_bytes_.find(key); known != in_fewest_bytes_.end())
    return known->second;
  Meter::spend(8);
  const Rule& rule = grammar_.rule(symbol);
  std::optional<Path> way;
  if (depth > 0 && !rule.needs_repeat && !rule.distinct && rule.min_count() <= 1)
    way = cheapest_path(grammar_, rule, 0, 0, [&](SymbolId part) { return grammar_.cost(part); });
  if (!way) return in_fewest_bytes_[key] = completer_.complete(parser_.set_of(symbol)).draft;
  Draft draft = Draft::empty();
  for (auto edge = way->after.rbegin(); edge != way->after.rend(); ++edge)
    draft = speller_.join(in_fewest_bytes(edge->symbol, depth - 1), draft);
  return in_fewest_bytes_[key] = std::move(draft);
}

std::vector<Draft> Drafter::literal_options(SymbolId symbol, std::size_t most) {
  const Literals& literals = grammar_.literals(symbol);
  std::vector<u32> order(literals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](u32 at) { return literals[at].size(); });
  Meter::spend(order.size());
  order.resize(std::min(order.size(), std::max(kMostWeighedLiterals, 2 * most)));
  std::vector<Draft> drafts;
  for (const u32 at : order) drafts.push_back(speller_.draft(literals[at]));
  speller_.keep_cheapest(drafts, most);
  return drafts;
}

// The edges from a state, before any count, that begin the shortest texts.
std::vector<Rule::Edge> Drafter::shortest_edges(const Rule& rule, u32 state) const {
  const auto bytes = [&](const Rule::Edge& edge) {
    return plus(grammar_.cost(edge.symbol), rule.rest(edge.target, {edge.counted}));
  };
  std::vector<Rule::Edge> edges(rule.edges(state).begin(), rule.edges(state).end());
  Meter::spend(edges.size());
  std::erase_if(edges, [&](const Rule::Edge& edge) { return bytes(edge) == kImpossible; });
  std::ranges::stable_sort(edges, {}, bytes);
  edges.resize(std::min(edges.size(), kMostWeighed));
  return edges;
}

// None if only a search can write it.
std::vector<Draft> Drafter::rule_options(SymbolId symbol, Depth depth) {
  const Rule& rule = grammar_.rule(symbol);
  if (rule.needs_repeat) return {};
  std::vector<Draft> drafts;
  for (const Rule::Edge& edge : shortest_edges(rule, 0)) {
    if (edge.counted && rule.distinct) return {};
    const u32 count = edge.counted ? rule.one_more(0) : 0;
    const Cost bytes = plus(grammar_.cost(edge.symbol), rule.rest(edge.target, {count}));
    if (is_too_long_to_weigh(bytes, grammar_.cost(symbol))) break;
    const std::optional<Ending> after = rest_of_rule(symbol, edge.target, count, {}, depth);
    if (!after) return {};
    for (const Draft& first : options(edge.symbol, depth))
      drafts.push_back(speller_.join(first, after->draft));
  }
  speller_.keep_cheapest(drafts, kMostOptions);
  // A search would fare no better with what is too long to plan.
  if (drafts.empty() && !speller_.may_get_stuck(grammar_)) drafts.emplace_back();
  return drafts;
}

std::optional<Path> Drafter::path(const Rule& rule, u32 state, u32 count, Depth depth) {
  const Cost shortest = rule.rest(state, {count});
  return cheapest_path(grammar_, rule, state, count, [&](SymbolId symbol) -> TokenCount {
    if (is_too_long_to_weigh(grammar_.cost(symbol), shortest)) return grammar_.cost(symbol);
    const Draft& draft = text(symbol, depth);
    // What has no spelling alone may have one with its neighbours.
    const TokenCount tokens = speller_.count(draft);
    return tokens == kImpossible ? draft.bytes : tokens;
  });
}

Draft Drafter::along(std::span<const Rule::Edge> edges, Draft after, Depth depth) {
  for (std::size_t at = edges.size(); at-- > 0;) {
    const Draft before = at > 0 ? text(edges[at - 1].symbol, depth) : Draft::empty();
    after =
        speller_.join(speller_.cheapest(options(edges[at].symbol, depth), before, after), after);
  }
  return after;
}

std::optional<Ending> Drafter::rest_of_rule(SymbolId symbol, u32 state, u32 count, const Seen& seen,
                                            Depth depth) {
  const Rule& rule = grammar_.rule(symbol);
  if (rule.needs_repeat) return std::nullopt;
  const std::optional<Path> way = path(rule, state, count, depth);
  if (!way) return Ending{};
  if (rule.distinct) {
    const std::optional<Row> row = as_row(*way);
    if (!row) return std::nullopt;
    if (row->items > 0 && count + row->items > 1)
      return with_distinct_items(symbol, *row, count, seen, depth);
  }
  const Draft rounds = speller_.repeat(along(way->round, Draft::empty(), depth), way->rounds);
  const Draft after = speller_.join(rounds, along(way->after, Draft::empty(), depth));
  return Ending{along(way->before, after, depth)};
}

std::optional<Ending> Drafter::with_distinct_items(SymbolId symbol, const Row& row, u32 count,
                                                   const Seen& seen, Depth depth) {
  const Draft separator = along(row.between, Draft::empty(), depth);
  Stock& stock = item_stock(symbol, row.item, separator, count + row.items, depth);
  const std::optional<Bits> taken = stock.take(seen.values, row.items);
  if (!taken) return row.items > kLargestStock ? std::optional(Ending{}) : std::nullopt;
  const Draft after = along(row.after, Draft::empty(), depth);
  Ending ending{along(row.before, speller_.join(stock.series().row(*taken), after), depth)};
  if (seen.guessed > 0) ending.stocks = {&stock};
  return ending;
}

}  // namespace mw
