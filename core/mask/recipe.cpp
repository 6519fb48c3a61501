#include "mask/recipe.h"

#include <cstring>

namespace mw {

void Ingredients::keep_each_reach_once(Sizes from) {
  std::sort(reaches.begin() + from.reaches, reaches.end(), std::less<>());
  reaches.erase(std::unique(reaches.begin() + from.reaches, reaches.end()), reaches.end());
}

void Ingredients::doubt(const Reach& reach, const Vocabulary& vocabulary) {
  if (!reach.is_wide()) {
    doubtful.insert(doubtful.end(), reach.tokens.begin(), reach.tokens.end());
    return;
  }
  Bits row(vocabulary.words());
  add_reach(row.data(), reach, size32(row));
  for_each_bit<TokenId>(row, [&](TokenId token) { doubtful.push_back(token); });
}

void add_token_set(u32* row, const TokenSet& set, const Vocabulary& vocabulary) {
  if (!set.excludes) {
    for (const TokenId token : set.listed) set_bit(row, token);
    return;
  }
  Bits others = vocabulary.text_tokens();
  for (const TokenId token : set.listed) clear_bit(others.data(), token);
  or_words(row, others.data(), others.size());
}

void write_recipe(u32* row, const Recipe& recipe, u32 words) {
  const auto first = std::ranges::find_if(
      recipe.reaches, [](const Reach* reach) { return reach->is_wide() && !reach->short_enough; });
  const Reach* const copied = first == recipe.reaches.end() ? nullptr : *first;
  if (copied) {
    std::memcpy(row, copied->base ? copied->base->data() : copied->dense.data(),
                words * sizeof(u32));
    for (const TokenId token : copied->tokens) set_bit(row, token);
  } else {
    std::fill_n(row, words, 0);
  }
  for (const Reach* reach : recipe.reaches) {
    if (reach != copied) add_reach(row, *reach, words);
  }
  for (const TokenId token : recipe.tokens) set_bit(row, token);
}

}  // namespace mw
