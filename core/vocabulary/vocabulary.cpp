#include "vocabulary/vocabulary.h"

#include <algorithm>
#include <random>

#include "base/errors.h"

namespace mw {
namespace {

// The table is emptied when full. Slices in use live on with the lexemes that hold them.
constexpr std::size_t kMostSlices = 512;

u64 random_id() {
  std::random_device device;
  return u64{device()} << 32 | device();
}

// The character that a well-formed text cuts off, or else the JSON escape.
std::string_view open_end(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t begin = at;
    if (read_utf8(text, at); at > text.size()) return text.substr(begin);
  }
  for (std::size_t at = text.find('\\'); at != text.npos; at = text.find('\\', at)) {
    const std::size_t begin = std::exchange(at, at + (text.substr(at).starts_with("\\u") ? 6 : 2));
    if (at > text.size()) return text.substr(begin);
  }
  return {};
}

std::vector<std::string_view> copy_into(std::string& storage,
                                        std::span<const std::string_view> tokens, u32 size) {
  if (tokens.size() > size) throw Misuse("there are more tokens than the vocabulary's size");
  for (const std::string_view token : tokens) {
    if (token.size() > Vocabulary::kLongestToken) {
      throw Misuse("a token is longer than " + std::to_string(Vocabulary::kLongestToken) +
                   " bytes");
    }
    storage += token;
  }
  std::vector<std::string_view> views(size);
  for (std::size_t token = 0, at = 0; token < tokens.size(); at += tokens[token++].size()) {
    views[token] = std::string_view(storage).substr(at, tokens[token].size());
  }
  return views;
}

}  // namespace

Vocabulary::Vocabulary(std::span<const std::string_view> tokens, u32 size)
    : id_(random_id()),
      tokens_(copy_into(storage_, tokens, size)),
      trie_(tokens_),
      alphabet_(Alphabet::of(tokens_)) {
  index_tokens();
}

void Vocabulary::index_tokens() {
  text_tokens_.resize(words());
  malformed_.assign(words(), ~u32{0});
  std::vector<std::vector<TokenId>> of_length(kLongestToken + 1);
  for (TokenId token{}; token < size(); ++token) {
    const std::string_view text = tokens_[token];
    if (text.empty()) continue;
    set_bit(text_tokens_.data(), token);
    longest_token_ = std::max(longest_token_, size32(text));
    u32 chars = 0;
    bool well_formed = true;
    std::size_t at = 0;
    for (; well_formed && at < text.size(); ++chars) {
      const u8 group = kGroupOfByte[byte_at(text, at)];
      well_formed = read_utf8(text, at) != kNone;
      if (well_formed && chars > 0) laters_.insert(group, token);
    }
    if (!well_formed) continue;
    firsts_.insert(kGroupOfByte[byte_at(text, 0)], token);
    if (at > text.size() || text.find('\\') != text.npos) ragged_tokens_.push_back(token);
    clear_bit(malformed_.data(), token);
    of_length[chars].push_back(token);
  }
  for (const TokenId token : ragged_tokens_) {
    const std::string_view text = bytes(token);
    ragged_ends_.push_back(open_end(text));
    if (text.find("\\ud") != text.npos || text.find("\\uD") != text.npos)
      pair_tokens_.push_back(token);
  }
  std::ranges::sort(ragged_ends_);
  ragged_ends_.erase(std::unique(ragged_ends_.begin(), ragged_ends_.end()), ragged_ends_.end());
  firsts_.finish(words());
  laters_.finish(words());

  Bits so_far(words());
  for (u32 chars = 0; chars <= kLongestToken; ++chars) {
    for (const TokenId token : of_length[chars]) set_bit(so_far.data(), token);
    if (chars == 0 || !of_length[chars].empty()) by_length_[chars] = so_far;
  }
}

std::shared_ptr<const Slice> Vocabulary::slice(Groups groups, std::optional<Groups> after) const {
  const Groups first = after.value_or(Groups{});
  const std::array key{first.words[0], first.words[1], groups.words[0], groups.words[1]};
  {
    const std::lock_guard lock(slices_mutex_);
    if (const auto found = slices_.find(key); found != slices_.end()) return found->second;
  }
  auto slice = std::make_shared<Slice>(Slice{malformed_, 0});
  u32* const row = slice->tokens.data();
  laters_.add_to(row, ~groups);
  if (after) {
    Bits begun(words());
    firsts_.add_to(begun.data(), first);
    const u32 *const wanted = begun.data(), *const single = up_to_length(1).data();
    for_each_word(words(), [=](std::size_t at) { row[at] = wanted[at] & ~(row[at] | single[at]); });
  } else {
    firsts_.add_to(row, ~groups);
    for_each_word(words(), [=](std::size_t at) { row[at] = ~row[at]; });
  }
  const auto is_too_short = [&](const auto& entry) {
    return !is_subset(row, entry.second.data(), words());
  };
  slice->longest = std::ranges::partition_point(by_length_, is_too_short)->first;

  const std::lock_guard lock(slices_mutex_);
  if (slices_.size() >= kMostSlices) slices_.clear();
  return slices_.emplace(key, std::move(slice)).first->second;
}

}  // namespace mw
