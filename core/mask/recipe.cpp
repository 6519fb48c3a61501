#include "mask/recipe.h"

#include <cstring>

namespace mw {
namespace {

template <class T>
void keep_once(std::vector<T>& values, std::ptrdiff_t from) {
  std::sort(values.begin() + from, values.end(), std::less<>());
  values.erase(std::unique(values.begin() + from, values.end()), values.end());
}

}  // namespace

void Ingredients::drop_duplicates(Sizes from) {
  keep_once(reaches, from.reaches);
  keep_once(tokens, from.tokens);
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

void add_reach(u32* row, const Reach& reach, u32 words) {
  if (reach.short_enough) {
    or_both_words(row, reach.base->data(), reach.short_enough->data(), words);
  } else if (reach.is_wide()) {
    or_words(row, reach.base ? reach.base->data() : reach.dense.data(), words);
  }
  for (const TokenId token : reach.tokens) set_bit(row, token);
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
