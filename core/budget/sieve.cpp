#include "budget/sieve.h"

namespace mw {

// Null if it is too long. A text too long to plan may still fit by its bytes.
Bits* Sieve::row_for(TokenCount tokens, Cost bytes) {
  if (tokens != kImpossible) return tokens <= limit_ ? &fitting : nullptr;
  return !trusts_bytes_ ? &unplanned : bytes <= limit_ ? &fitting : nullptr;
}

Bits* Sieve::row_for(const Thread& thread) {
  if (same(std::exchange(last_key_, thread.key()), thread.key())) return last_row_;
  const TokenCount tokens = planner_.from(thread, limit_).tokens;
  return last_row_ = row_for(tokens, tokens == kImpossible ? prices_.cost(thread) : 0);
}

void Sieve::sift(ExpectId id, const TokenSet& set) {
  if (Bits* row = row_for(planner_.after(id).tokens, prices_.cost_after(id)))
    add_token_set(row->data(), set, vocabulary_);
}

Tokens Sieve::closing_tokens(const Part& part) const {
  return part.thread.lexeme->is_quoted() && part.reach->exits
             ? part.reach->exits.tokens(vocabulary_.trie())
             : Tokens();
}

void Sieve::sift(const Part& part) {
  if (part.reach) {
    if (fits_with_bytes(planner_.after(part.thread.expect).tokens,
                        part.thread.lexeme->bytes_left(part.thread.cursor, *part.reach))) {
      add_reach(fitting.data(), *part.reach, vocabulary_.words());
      for (const TokenId token : closing_tokens(part)) set_bit(fitting.data(), token);
      return;
    }
    Thread thread = part.thread;
    thread.cursor = thread.cursor.with_counts_as_bounds();
    if (part.from_root && thread.cursor.state->outlook.loop &&
        thread.cursor.is_between_characters())
      return sift_loop(part, thread);
  }
  for (const NodeId node : part.place.nodes()) sift_below(node, part.thread);
}

void Sieve::sift_below(NodeId parent, const Thread& from) {
  const Trie& trie = vocabulary_.trie();
  Meter::spend(1 + trie[parent].children / 2u);
  for (NodeId id = trie[parent].first_child; id < trie[parent].children_end(); ++id) {
    Thread thread = from;
    if (!scanner_.step(thread, trie[id].byte)) continue;
    if (Bits* row = trie[id].token == kNoToken ? nullptr : row_for(thread))
      set_bit(row->data(), trie[id].token);
    if (trie[id].children > 0) sift_below(id, thread);
  }
}

void Sieve::sift_alone(TokenId token, Thread thread) {
  scanner_.step(thread, vocabulary_.bytes(token));
  if (Bits* row = row_for(thread)) set_bit(row->data(), token);
}

// In a loop, all that matters of a token of whole characters is how many it has.
void Sieve::sift_loop(const Part& part, const Thread& thread) {
  const u32 words = vocabulary_.words();
  Bits inside(words);
  add_reach(inside.data(), *part.reach, words);
  Bits whole = inside;
  for (const TokenId token : vocabulary_.ragged_tokens()) clear_bit(whole.data(), token);

  // Longer tokens than this leave no more to do.
  const u32 longest = std::min(thread.cursor.least, vocabulary_.longest_token());
  TokenCount dearest = 0;
  Bits* row = nullptr;
  u32 first_length = 0;
  const auto add_lengths_below = [&](u32 end) {
    const Bits& shorter = vocabulary_.up_to_length(std::max(first_length, 1u) - 1);
    const Bits& short_enough = vocabulary_.up_to_length(end - 1);
    for (u32 at = 0; at < words; ++at) (*row)[at] |= whole[at] & short_enough[at] & ~shorter[at];
  };
  for (u32 length = 0; length <= longest; ++length) {
    Thread after = thread;
    after.cursor.least -= length;
    if (after.cursor.most != kUnbounded) after.cursor.most -= length;
    dearest = std::max(dearest, planner_.from(after, limit_).tokens);
    Bits* const next = row_for(after);
    if (next == row) continue;
    if (row) add_lengths_below(length);
    row = next;
    first_length = length;
  }
  if (row) add_lengths_below(kUnbounded);

  const Tokens closing = closing_tokens(part);
  if (fits_with_bytes(dearest, Lexeme::kLongestEscape)) {
    or_words(fitting.data(), inside.data(), words);
    for (const TokenId token : closing) set_bit(fitting.data(), token);
    return;
  }
  for (u32 at = 0; at < words; ++at) inside[at] &= ~whole[at];
  for_each_bit<TokenId>(inside, [&](TokenId token) { sift_alone(token, thread); });
  for (const TokenId token : closing) sift_alone(token, thread);
}

}  // namespace mw
