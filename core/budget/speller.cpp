#include "budget/speller.h"

namespace mw {
namespace {

// What a text's neighbour does to its spelling is over within this many bytes, but for long runs.
constexpr std::size_t kMargin = 20;
constexpr std::size_t kLongestEnd = 3 * kMargin;

}  // namespace

bool Speller::may_get_stuck(const Grammar& grammar, const Vocabulary& vocabulary,
                            Tokens stop_tokens) {
  // Such a stop token takes a character, or part of one, out of the alphabet.
  const auto is_a_letter = [&](TokenId token) {
    const std::string_view bytes = vocabulary.bytes(token);
    std::size_t length = 0;
    if (!bytes.empty()) read_utf8(bytes, length);
    return !bytes.empty() && length >= bytes.size();
  };
  return vocabulary.alphabet().is_irregular || grammar.may_lack_items() ||
         std::ranges::any_of(stop_tokens, is_a_letter);
}

Plan Speller::spell(std::string_view text) const {
  if (text.empty()) return Plan::empty();
  Meter::spend(1 + text.size() / 4);
  auto tokens = spellings_.tokens(text);
  return tokens ? Plan(std::move(*tokens)) : Plan();
}

TokenCount Speller::count(std::string_view text) const {
  if (text.empty()) return 0;
  Meter::spend(1 + text.size() / 4);
  const u32 tokens = spellings_.count(text);
  return tokens == kNone ? kImpossible : tokens;
}

// The text's tokens, but for a margin of whole tokens at each end that is asked for.
Plan Speller::cut(std::string_view text, std::string* front, std::string* back) const {
  Meter::spend(1 + text.size() / 4);
  const auto tokens = spellings_.tokens(text);
  if (!tokens) return {};
  auto first = tokens->begin(), last = tokens->end();
  std::size_t front_size = 0, back_size = 0;
  while (front && front_size < kMargin && first != last)
    front_size += vocabulary.bytes(*first++).size();
  while (back && back_size < kMargin && first != last)
    back_size += vocabulary.bytes(*--last).size();
  if (back) *back = std::string(text.substr(text.size() - back_size));
  if (front) *front = std::string(text.substr(0, front_size));
  return Plan({first, last});
}

Draft Speller::trimmed(Draft draft) const {
  if (!draft.middle && draft.head.size() <= kLongestEnd) return draft;
  if (!draft.middle) {
    draft.middle = cut(draft.head, &draft.head, &draft.tail);
  } else if (draft.head.size() > kLongestEnd) {
    draft.middle = cut(draft.head, &draft.head, nullptr) + draft.middle;
  } else if (draft.tail.size() > kLongestEnd) {
    draft.middle = draft.middle + cut(draft.tail, nullptr, &draft.tail);
  }
  return draft.middle ? std::move(draft) : Draft{};
}

Draft Speller::draft(std::string_view text) const {
  return trimmed({std::string(text), {}, {}, text.size()});
}

Draft Speller::join(const Draft& first, const Draft& second) const {
  if (!first || !second) return {};
  Meter::spend(2);
  const Cost bytes = plus(first.bytes, second.bytes);
  if (!first.middle) return trimmed({first.head + second.head, second.middle, second.tail, bytes});
  if (!second.middle) return trimmed({first.head, first.middle, first.tail + second.head, bytes});
  Plan middle = first.middle + (spell(first.tail + second.head) + second.middle);
  return middle ? Draft{first.head, std::move(middle), second.tail, bytes} : Draft{};
}

Draft Speller::repeat(const Draft& draft, u64 times) const {
  if (times <= 1) return times == 1 ? draft : Draft::empty();
  const Draft half = repeat(draft, times / 2);
  return times % 2 ? join(half, half, draft) : join(half, half);
}

const Draft& Speller::cheapest(std::span<const Draft> options, const Draft& before,
                               const Draft& after) const {
  static const Draft none;
  if (options.size() <= 1) return options.empty() ? none : options[0];
  std::pair best{kImpossible, std::size_t{0}};
  for (std::size_t at = 0; at < options.size(); ++at)
    best = std::min(best, {count(join(before, options[at], after)), at});
  return options[best.second];
}

void Speller::keep_cheapest(std::vector<Draft>& options, std::size_t most) const {
  std::vector<std::tuple<TokenCount, Cost, std::size_t>> ranks;
  for (std::size_t at = 0; at < options.size(); ++at) {
    // A text that cannot be spelled alone may be spelled with its neighbours.
    if (options[at]) ranks.emplace_back(count(options[at]), options[at].bytes, at);
  }
  std::ranges::sort(ranks);
  ranks.resize(std::min(ranks.size(), most));
  std::vector<Draft> kept;
  for (const auto& [tokens, bytes, at] : ranks) kept.push_back(std::move(options[at]));
  options = std::move(kept);
}

TokenCount Speller::count(const Draft& draft) const {
  if (!draft) return kImpossible;
  return plus(count(draft.head), draft.middle ? draft.middle.size() : 0, count(draft.tail));
}

Plan Speller::spell(const Draft& draft, bool may_skip_space) const {
  if (!draft) return {};
  const Plan rest = draft.middle ? draft.middle + spell(draft.tail) : Plan::empty();
  const Plan plain = spell(draft.head) + rest;
  if (!may_skip_space || plain.size() == 0) return plain;
  const Plan spaced = spell(' ' + draft.head) + rest;
  const bool needs_space = plain && vocabulary.bytes(plain.front()).starts_with(' ');
  return needs_space || spaced.size() < plain.size() ? spaced : plain;
}

std::string Speller::text_of(const Draft& draft) const {
  std::string text = draft.head;
  for (Plan rest = draft.middle; rest && rest.size() > 0; rest = rest.without_first())
    text += vocabulary.bytes(rest.front());
  Meter::spend(text.size() / 4);
  return text + draft.tail;
}

}  // namespace mw
