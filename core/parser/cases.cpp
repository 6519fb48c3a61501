// The values of an object with conditions (grammar/conditions.h). Each case of a key is parsed on
// its own, and rules the others out as it ends. Those that end at the same byte are then joined
// into one frame, or an object would have a frame for each combination of its values' cases.
#include "parser/parser.h"

namespace mw {

Item Parser::after_case(const Item& item) {
  const ObjectShape& object = grammar_.object(item.symbol);
  const MemberId key = object.key_of_case(item.member());
  const Words words = frame_keys_[item.frame];
  words_.assign(words.begin(), words.end());
  for (auto [at, end] = object.cases_of(key); at < end; ++at)
    put_bit(&words_[kFrameWords], at, at != item.member());
  return {item.symbol, Item::object_state(Phase::kAfterValue, key),
          intern_frame(Frame(frame(item))), item.origin};
}

// False, and `into` is as it was, unless the two differ in nothing but the cases of their last key.
bool Parser::join_cases(Item& into, const Item& other) {
  const Words own = frame_keys_[into.frame], others = frame_keys_[other.frame];
  const auto [begin, end] = grammar_.object(into.symbol).cases_of(into.member());
  Meter::spend(1 + (own.size() + end - begin) / 16);
  words_.assign(own.begin(), own.end());
  for (u32 at = begin; at < end; ++at)
    put_bit(&words_[kFrameWords], at, test_bit(&others[kFrameWords], at));
  if (!std::ranges::equal(words_, others)) return false;
  for (std::size_t at = kFrameWords; at < own.size(); ++at) words_[at] &= own[at];
  into.frame = intern_frame(Frame(frame(into)));
  return true;
}

void Parser::join_cases(std::vector<Item>& items) {
  const auto rest = std::ranges::partition(items, [&](const Item& item) {
    return !is_object(item) || item.phase() != Phase::kAfterValue ||
           !grammar_.object(item.symbol).has_cases(item.member());
  });
  const auto place = [](const Item& item) {
    return std::tuple(item.symbol, item.state, item.origin);
  };
  std::ranges::sort(rest, {}, place);
  auto kept = rest.begin(), alike = rest.begin();
  for (const Item item : rest) {
    if (alike != kept && place(*alike) != place(item)) alike = kept;
    if (std::none_of(alike, kept, [&](Item& other) { return join_cases(other, item); }))
      *kept++ = item;
  }
  items.erase(kept, items.end());
}

}  // namespace mw
