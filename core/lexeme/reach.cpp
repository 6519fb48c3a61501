#include "lexeme/reach.h"

namespace mw {
namespace {

// Past these, writing a whole row is quicker than setting the tokens' bits one by one.
constexpr std::size_t kMostListed = 768;
constexpr std::size_t kMostListedOnBase = 256;

}  // namespace

void make_dense(Reach& reach, const Vocabulary& vocabulary) {
  if (reach.dense.empty()) reach.dense.resize(vocabulary.words());
  if (reach.base) {
    const Bits& limit = reach.short_enough ? *reach.short_enough : *reach.base;
    or_both_words(reach.dense.data(), reach.base->data(), limit.data(), vocabulary.words());
  }
  for (const TokenId token : reach.tokens) set_bit(reach.dense.data(), token);
  reach.base = reach.short_enough = nullptr;
  reach.slice = nullptr;
  reach.tokens.clear();
}

void settle(Reach& reach, const Vocabulary& vocabulary) {
  if (!reach.dense.empty() || reach.tokens.size() > (reach.base ? kMostListedOnBase : kMostListed))
    make_dense(reach, vocabulary);
  reach.tokens.shrink_to_fit();
}

void charge(const Reach& reach, Account& account) {
  account.charge(sizeof(Reach) + 96 + sizeof(u32) * (reach.tokens.size() + reach.dense.size()));
}

void add_reach(u32* row, const Reach& reach, u32 words) {
  if (reach.short_enough) {
    or_both_words(row, reach.base->data(), reach.short_enough->data(), words);
  } else if (reach.is_wide()) {
    or_words(row, reach.base ? reach.base->data() : reach.dense.data(), words);
  }
  for (const TokenId token : reach.tokens) set_bit(row, token);
}

bool have_same_tokens(const Reach& a, const Reach& b, const Vocabulary& vocabulary) {
  if (!a.is_wide() && !b.is_wide() && a.tokens == b.tokens) return true;
  Meter::spend(vocabulary.words() / 32);
  Bits of_a(vocabulary.words()), of_b(vocabulary.words());
  add_reach(of_a.data(), a, vocabulary.words());
  add_reach(of_b.data(), b, vocabulary.words());
  return of_a == of_b;
}

std::unique_ptr<Reach> refer_to(const Reach& other, Account& account) {
  auto reach = std::make_unique<Reach>();
  reach->base = other.dense.empty() ? other.base : &other.dense;
  reach->short_enough = other.short_enough;
  reach->tokens = other.tokens;
  reach->exits = other.exits;
  reach->span = other.span;
  reach->chars_left = other.chars_left;
  reach->splits_characters = other.splits_characters;
  charge(*reach, account);
  return reach;
}

std::unique_ptr<Reach> unite_reaches(std::span<const Reach* const> reaches,
                                     std::vector<TokenId> tokens, const Vocabulary& vocabulary,
                                     Account& account) {
  auto whole = std::make_unique<Reach>();
  whole->tokens = std::move(tokens);
  for (const Reach* reach : reaches) {
    Meter::spend(1 + reach->tokens.size() / 8 + reach->is_wide() * vocabulary.words() / 128);
    whole->tokens.insert(whole->tokens.end(), reach->tokens.begin(), reach->tokens.end());
    if (!reach->is_wide()) continue;
    if (whole->base) make_dense(*whole, vocabulary);
    whole->base = reach->base ? reach->base : &reach->dense;
    whole->short_enough = reach->short_enough;
  }
  settle(*whole, vocabulary);
  charge(*whole, account);
  return whole;
}

}  // namespace mw
