// Lists different cheap values of a symbol, to stock a distinct array with.
//
// A value has a few forms, such as an object with one optional member or another. A form is varied
// in one piece at a time, and in several only if that gives too few. Equal values may be listed.
#include <set>

#include "budget/drafter.h"

namespace mw {
namespace {

constexpr std::size_t kMostBytes = 1 << 22;
// Once so many pieces have had enough values, the others are not tried.
constexpr u32 kMostRichPieces = 3;

}  // namespace

Stock& Drafter::item_stock(SymbolId array, SymbolId item, const Draft& separator, u64 count,
                           Depth depth) {
  const std::size_t size = stock_size(count);
  const Key key{pack(array, item), mix(pack(depth, static_cast<u32>(size)),
                                       std::hash<std::string>()(speller_.text_of(separator)))};
  if (const auto known = stocks_.find(key); known != stocks_.end()) return known->second;
  std::vector<std::string> found;
  if (size > 0 && times(size, text(item, depth).bytes) <= kMostBytes)
    found = values(item, 2 * size, depth);
  return stocks_
      .try_emplace(key, speller_, parser_.memory(), found, Draft::empty(), separator, size)
      .first->second;
}

// About `count` for each form.
std::vector<std::string> Drafter::values(SymbolId symbol, std::size_t count, Depth depth) {
  std::vector<std::string> found;
  const Kind kind = grammar_.kind(symbol);
  const std::vector<Draft> cheapest =
      kind == Kind::kLiterals ? literal_options(symbol, count) : options(symbol, depth);
  for (const Draft& draft : cheapest) {
    if (draft && draft.bytes <= kMostBytes) found.push_back(speller_.text_of(draft));
  }
  if (grammar_.is_nullable(symbol)) return {""};
  if (kind == Kind::kLexeme) {
    const auto [lexeme, start] = scanner_.start_of(symbol);
    if (lexeme->is_punctuation()) return found;
    std::vector<std::string> more = filler_.texts(*lexeme, start, count);
    std::erase_if(more, [&](const std::string& text) { return std::ranges::count(found, text); });
    found.insert(found.end(), more.begin(), more.end());
  }
  if (kind < Kind::kRule || depth == 0 || times(count, text(symbol, depth).bytes) > 2 * kMostBytes)
    return found;
  const auto forms = kind == Kind::kRule ? forms_of_rule(grammar_.rule(symbol), count, depth - 1)
                                         : forms_of_object(symbol, count, depth - 1);
  for (const std::vector<Piece>& form : forms) {
    if (found.size() < 2 * count) vary(form, count, depth - 1, found);
  }
  return found;
}

// A way through each edge of the first state that has a choice.
std::vector<std::vector<Drafter::Piece>> Drafter::forms_of_rule(const Rule& rule, std::size_t count,
                                                                Depth depth) {
  if (rule.needs_repeat) return {};
  if (rule.min_count() > 1) {
    const std::optional<Path> way = path(rule, 0, 0, depth);
    if (const std::optional<Row> row = way ? as_row(*way) : std::nullopt; row && row->items > 1)
      return {form_of_row(*row, rule.distinct.has_value(), count, depth)};
  }
  std::vector<Piece> start;
  std::vector<Rule::Edge> edges = shortest_edges(rule, 0);
  while (edges.size() == 1 && !edges[0].counted && start.size() < kMostWeighed &&
         !rule.is_final(edges[0].target)) {
    start.push_back({edges[0].symbol});
    edges = shortest_edges(rule, edges[0].target);
  }
  std::vector<std::vector<Piece>> forms;
  for (const Rule::Edge& first : edges) {
    const std::optional<Path> way =
        path(rule, first.target, first.counted ? rule.one_more(0) : 0, depth);
    if (!way || way->rounds > 0 || !way->before.empty()) continue;
    const auto items = first.counted + std::ranges::count(way->after, true, &Rule::Edge::counted);
    if (rule.distinct && items > 1) continue;
    std::vector<Piece>& form = forms.emplace_back(start);
    form.push_back({first.symbol});
    for (const Rule::Edge& edge : way->after) form.push_back({edge.symbol});
  }
  return forms;
}

// An array that needs several items. Its last ones change first.
std::vector<Drafter::Piece> Drafter::form_of_row(const Row& row, bool is_distinct,
                                                 std::size_t count, Depth depth) {
  const std::size_t length = row.items;
  std::vector<std::string> items = values(row.item, count + length, depth);
  std::set<std::string> met;
  std::erase_if(items, [&](const std::string& item) {
    return !met.insert(canonical_value(item, [](std::string_view) {})).second;
  });
  const std::string separator = speller_.text_of(along(row.between, Draft::empty(), depth));

  std::vector<std::string> rows;
  std::vector<std::size_t> picks;
  std::vector<bool> is_used(items.size());
  for (std::size_t next = 0; rows.size() < count && (!is_distinct || items.size() >= length);) {
    Meter::spend(1);
    if (picks.size() == length) {
      std::string& text = rows.emplace_back(items[picks[0]]);
      for (const std::size_t pick : std::span(picks).subspan(1)) (text += separator) += items[pick];
      Meter::spend(text.size() / 16);
    }
    while (is_distinct && next < items.size() && is_used[next]) ++next;
    if (picks.size() < length && next < items.size()) {
      is_used[next] = true;
      picks.push_back(std::exchange(next, 0));
    } else if (picks.empty()) {
      break;
    } else {
      is_used[picks.back()] = false;
      next = picks.back() + 1;
      picks.pop_back();
    }
  }
  std::vector<Piece> form;
  for (const Rule::Edge& edge : row.before) form.push_back({edge.symbol});
  form.push_back({kNoSymbol, std::move(rows)});
  for (const Rule::Edge& edge : row.after) form.push_back({edge.symbol});
  return form;
}

// The required members, alone and with one more.
std::vector<std::vector<Drafter::Piece>> Drafter::forms_of_object(SymbolId symbol,
                                                                  std::size_t count, Depth depth) {
  const ObjectShape& shape = grammar_.object(symbol);
  const Bits none(shape.words());
  const Progress start{0, 0, 0, none.data()};
  const std::optional<Closing> least = closing({symbol, start, {}}, false, depth);
  if (!least) return {};
  std::vector<std::string_view> keys(shape.listed_count());
  for (u32 at = 0; at < shape.keys.size(); ++at) keys[shape.keys.index(at)] = shape.keys[at];

  std::vector<std::vector<Piece>> forms;
  const auto add_form = [&](const Bits& members) {
    std::vector<Piece> form{{shape.open}};
    const auto add_member = [&](std::vector<std::string> key, MemberId member) {
      form.push_back({form.size() == 1 ? shape.first : shape.comma});
      form.insert(form.end(), {{kNoSymbol, std::move(key)}, {shape.colon}, {shape.value(member)}});
    };
    for_each_bit(members,
                 [&](MemberId member) { add_member({std::string(keys[member])}, member); });
    if (least->stock) {
      // The last unlisted key may be any that the others leave.
      std::size_t owed = 0;
      for_each_bit(least->unlisted, [&](u32) { ++owed; });
      const auto& texts = key_stock(symbol, least->key_class, owed + count, depth).texts();
      if (texts.size() < owed) return;
      for (std::size_t at = 0; at + 1 < owed; ++at) add_member({texts[at]}, least->key_class);
      add_member({texts.begin() + static_cast<std::ptrdiff_t>(owed) - 1, texts.end()},
                 least->key_class);
    }
    form.push_back({form.size() == 1 ? shape.close_empty : shape.close});
    forms.push_back(std::move(form));
  };
  add_form(least->listed);

  u32 listed = 0;
  for_each_bit(least->listed, [&](MemberId) { ++listed; });
  Bits allowed(shape.words());
  if (shape.dependency_count() > 0 || least->stock) return forms;
  shape.choose({listed, 0, 0, least->listed.data()}, allowed.data());
  for_each_bit(allowed, [&](MemberId member) {
    if (member >= shape.listed_count() || forms.size() > kMostWeighed) return;
    Bits members = least->listed;
    set_bit(members.data(), member);
    add_form(members);
  });
  return forms;
}

void Drafter::vary(std::span<const Piece> form, std::size_t count, Depth depth,
                   std::vector<std::string>& found) {
  std::vector<std::vector<std::string>> texts(form.size());
  u32 rich_pieces = 0;
  for (std::size_t at = form.size(); at-- > 0;) {
    const SymbolId symbol = form[at].symbol;
    if (symbol == kNoSymbol) {
      texts[at] = form[at].texts;
    } else if (rich_pieces < kMostRichPieces) {
      texts[at] = values(symbol, count, depth);
    } else if (const Draft& cheapest = text(symbol, depth); cheapest.bytes <= kMostBytes) {
      texts[at] = {speller_.text_of(cheapest)};
    }
    if (texts[at].empty()) return;
    rich_pieces += texts[at].size() >= count;
  }

  std::vector<std::size_t> picks(form.size());
  const auto write = [&] {
    std::string& text = found.emplace_back();
    for (std::size_t at = 0; at < form.size(); ++at) text += texts[at][picks[at]];
    Meter::spend(2 + text.size() / 16);
  };
  const std::size_t enough = found.size() + count;
  write();
  for (std::size_t at = 0; at < form.size(); picks[at++] = 0) {
    while (++picks[at] < std::min(texts[at].size(), 2 * count)) write();
  }
  while (found.size() < enough) {
    std::size_t at = 0;
    while (at < form.size() && ++picks[at] == texts[at].size()) picks[at++] = 0;
    if (at == form.size()) return;
    if (std::ranges::count(picks, 0u) + 1 < std::ssize(picks)) write();
  }
}

}  // namespace mw
