// A tokenizer's bytes, and the tables that masks are assembled from. Safe to share between threads.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "base/bits.h"
#include "vocabulary/alphabet.h"
#include "vocabulary/group_table.h"
#include "vocabulary/trie.h"

namespace mw {

// Tokens that are well-formed UTF-8, but for a cut-off end, and whose characters lie in some
// groups.
struct Slice {
  Bits tokens;
  u32 longest;  // in characters
};

class Vocabulary {
 public:
  // Walks recurse once for each byte of a token.
  static constexpr std::size_t kLongestToken = 1024;

  // An empty token never matches text.
  Vocabulary(std::span<const std::string_view> tokens, u32 size);

  u64 id() const { return id_; }
  u32 size() const { return size32(tokens_); }
  u32 words() const { return words_for(tokens_.size()); }
  std::string_view bytes(TokenId token) const { return tokens_[token]; }
  u32 longest_token() const { return longest_token_; }
  const Trie& trie() const { return trie_; }
  const Alphabet& alphabet() const { return alphabet_; }
  const Bits& text_tokens() const { return text_tokens_; }

  // Tokens that may end halfway through a character or an escape.
  const std::vector<TokenId>& ragged_tokens() const { return ragged_tokens_; }
  // What those have of that character or escape, each text once.
  const std::vector<std::string_view>& ragged_ends() const { return ragged_ends_; }
  // The few that hold `\ud`, and so may begin a pair of surrogates.
  const std::vector<TokenId>& pair_tokens() const { return pair_tokens_; }
  // About how many tokens hold a byte of the group.
  u32 popularity(u32 group) const { return firsts_.count(group) + laters_.count(group); }
  u32 count_beginning_with(u32 group) const { return firsts_.count(group); }
  // Those wholly in `groups` or, with `after`, those that are one character of that and then some.
  std::shared_ptr<const Slice> slice(Groups groups, std::optional<Groups> after) const;
  // The tokens that begin at most this many characters.
  const Bits& up_to_length(u32 chars) const {
    return std::prev(by_length_.upper_bound(chars))->second;
  }

 private:
  void index_tokens();

  u64 id_;
  std::string storage_;
  std::vector<std::string_view> tokens_;
  Trie trie_;
  Alphabet alphabet_;
  u32 longest_token_ = 0;
  Bits text_tokens_;
  Bits malformed_;
  std::vector<TokenId> ragged_tokens_;
  std::vector<std::string_view> ragged_ends_;
  std::vector<TokenId> pair_tokens_;
  GroupTable firsts_;  // by a token's first character
  GroupTable laters_;  // by each of its others
  std::map<u32, Bits> by_length_;

  mutable std::mutex slices_mutex_;
  mutable std::map<std::array<u64, 4>, std::shared_ptr<const Slice>> slices_;
};

}  // namespace mw
