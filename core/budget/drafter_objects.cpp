// What is left of an object: the value in hand, and the members that it still owes.
#include "budget/drafter.h"

namespace mw {

std::optional<Ending> Drafter::rest_after_key(Item item, MemberId member) {
  const ObjectShape& shape = grammar_.object(item.symbol);
  Progress progress = parser_.progress(item);
  Bits bits(progress.seen, progress.seen + shape.words());
  set_bit(bits.data(), member);
  progress.seen = bits.data();
  progress.count = shape.one_more(progress.count);
  return rest_of_object({item.symbol, progress, parser_.frame(item).seen}, Phase::kBeforeColon,
                        member, kDepth);
}

std::optional<Ending> Drafter::rest_of_object(const Object& object, Phase phase, MemberId member,
                                              Depth depth) {
  using enum Phase;
  if (phase == kClosed) return Ending{Draft::empty()};
  const ObjectShape& shape = grammar_.object(object.symbol);
  const std::optional<Closing> members_left = closing(object, phase == kBeforeKey, depth);
  if (!members_left) return std::nullopt;
  const auto mark = [&](SymbolId symbol) -> const Draft& { return text(symbol, depth); };

  Draft row = members(object.symbol, members_left->listed, depth).row(members_left->listed);
  Ending ending;
  if (Stock* stock = members_left->stock) {
    const Draft unlisted = stock->series().row(members_left->unlisted);
    row = row.bytes == 0 ? unlisted : speller_.join(row, mark(shape.comma), unlisted);
    if (object.seen.guessed > 0) ending.stocks = {stock};
  }

  Draft& draft = ending.draft;
  if (row.bytes == 0) {
    draft = mark(phase <= kOpened ? shape.close_empty : shape.close);
  } else {
    draft = speller_.join(row, mark(shape.close));
    if (phase != kBeforeKey)
      draft = speller_.join(mark(phase <= kOpened ? shape.first : shape.comma), draft);
  }
  if (phase == kUnopened) draft = speller_.join(mark(shape.open), draft);
  if (phase == kBeforeColon || phase == kBeforeValue) {
    const Draft before = speller_.join(speller_.draft("\""), mark(shape.colon));
    const Draft& value = speller_.cheapest(options(shape.value(member), depth), before, draft);
    draft = speller_.join(phase == kBeforeColon ? mark(shape.colon) : Draft::empty(), value, draft);
  }
  return ending;
}

// Nothing if the members depend on each other in a way that only a search can follow.
std::optional<Drafter::Closing> Drafter::closing(const Object& object, bool needs_member,
                                                 Depth depth) {
  const ObjectShape& shape = grammar_.object(object.symbol);
  if (shape.has_conditions()) return std::nullopt;
  Closing closing{Bits(shape.words())};
  const u32 owed = shape.find_owed(object.progress, closing.listed.data());
  for (u32 number = 0; number < shape.classes.size(); ++number) {
    if (test_bit(closing.listed.data(), shape.listed_count() + number)) return std::nullopt;
  }
  const u32 lacking = shape.min_count() - std::min(shape.min_count(), object.progress.count + owed);
  const u32 more = std::max<u32>(lacking, needs_member && owed == 0);
  if (more > 0 &&
      (shape.dependency_count() > 0 || !add_optional_members(object, more, closing, depth)))
    return std::nullopt;
  return closing;
}

bool Drafter::add_optional_members(const Object& object, u32 count, Closing& closing, Depth depth) {
  const ObjectShape& shape = grammar_.object(object.symbol);
  std::vector<std::pair<Cost, MemberId>> offers;
  std::pair best_class{kImpossible, kNone};
  for (MemberId member = 0; member < shape.listed_count() + shape.classes.size(); ++member) {
    const Cost bytes = shape.member_cost(member, 0);
    if (member >= shape.listed_count()) {
      if (!shape.classes[member - shape.listed_count()].needed)
        best_class = std::min(best_class, {bytes, member});
    } else if (bytes != kImpossible && !test_bit(object.progress.seen, member) &&
               !test_bit(closing.listed.data(), member)) {
      offers.emplace_back(bytes, member);
    }
  }
  Meter::spend(offers.size() / 4);
  std::ranges::sort(offers);
  offers.resize(std::min(offers.size(), count + kMostWeighed));
  Bits offered(shape.words());
  for (const auto& [bytes, member] : offers) set_bit(offered.data(), member);
  const Series& listed = members(object.symbol, offered, depth);
  for (auto& [weight, member] : offers) weight = listed.weight(member);

  // Unlisted keys are numbered after the listed ones.
  Stock* stock = nullptr;
  if (best_class.first != kImpossible) {
    stock =
        &key_stock(object.symbol, best_class.second, u64{object.progress.unlisted} + count, depth);
    for_each_bit(stock->take(object.seen.values, count).value_or(Bits()), [&](u32 number) {
      offers.emplace_back(stock->series().weight(number), shape.listed_count() + number);
    });
  }
  if (offers.size() < count) return false;
  std::ranges::nth_element(offers, offers.begin() + count - 1);
  for (const auto& [weight, number] : std::span(offers).first(count)) {
    if (number < shape.listed_count()) {
      set_bit(closing.listed.data(), number);
      continue;
    }
    closing.stock = stock;
    closing.key_class = best_class.second;
    closing.unlisted.resize(words_for(stock->series().size()));
    set_bit(closing.unlisted.data(), number - shape.listed_count());
  }
  return true;
}

// The object's listed members, of which the wanted ones have been written.
Series& Drafter::members(SymbolId object, const Bits& wanted, Depth depth) {
  const ObjectShape& shape = grammar_.object(object);
  Series& series = members_
                       .try_emplace({object, depth}, speller_, text(shape.comma, depth), "\"",
                                    shape.listed_count())
                       .first->second;
  bool lacks_some = false;
  for_each_bit(wanted, [&](MemberId member) { lacks_some |= !series.has(member); });
  for (u32 at = 0; lacks_some && at < shape.keys.size(); ++at) {
    const MemberId member = shape.keys.index(at);
    if (!test_bit(wanted.data(), member) || series.has(member)) continue;
    series.set(member,
               speller_.join(speller_.draft(shape.keys[at]), after_key(shape, member, depth)));
  }
  return series;
}

// The colon, and the value that is cheapest before another member.
Draft Drafter::after_key(const ObjectShape& shape, MemberId member, Depth depth) {
  const Draft quote = speller_.draft("\"");
  const Draft& colon = text(shape.colon, depth);
  const Draft& comma = text(shape.comma, depth);
  const Draft after = comma ? speller_.join(comma, quote) : text(shape.close, depth);
  const std::vector<Draft>& values = options(shape.value(member), depth);
  return speller_.join(colon, speller_.cheapest(values, speller_.join(quote, colon), after));
}

Stock& Drafter::key_stock(SymbolId object, MemberId member, u64 count, Depth depth) {
  const std::size_t size = stock_size(count);
  const Key key{pack(object, depth), pack(member, static_cast<u32>(size))};
  if (const auto known = stocks_.find(key); known != stocks_.end()) return known->second;
  const ObjectShape& shape = grammar_.object(object);
  const auto [lexeme, start] = scanner_.start_of(shape.classes[member - shape.listed_count()].key);
  std::vector<std::string> keys = filler_.texts(*lexeme, start, 2 * size);
  std::erase_if(keys, [&](const std::string& text) { return shape.keys.contains(text); });
  return stocks_
      .try_emplace(key, speller_, parser_.memory(), keys, after_key(shape, member, depth),
                   text(shape.comma, depth), size)
      .first->second;
}

}  // namespace mw
