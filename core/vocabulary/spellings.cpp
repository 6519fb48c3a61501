#include "vocabulary/spellings.h"

#include "base/unicode.h"

namespace mw {

const Spellings::Solved& Spellings::solve(std::string_view text) {
  const Solved* nearest = &recent_[0];
  std::size_t shared = 0;
  for (const Solved& one : recent_) {
    const auto differs =
        std::mismatch(text.rbegin(), text.rend(), one.text.rbegin(), one.text.rend());
    if (const auto same = static_cast<std::size_t>(differs.first - text.rbegin()); same > shared) {
      nearest = &one;
      shared = same;
    }
  }
  if (shared == text.size()) return *nearest;

  Solved& solved = recent_[oldest_++ % recent_.size()];
  std::vector<Suffix>& best = solved.suffixes;
  if (&solved != nearest)
    best.assign(nearest->suffixes.begin(), nearest->suffixes.begin() + shared + 1);
  best.resize(shared + 1);
  best.resize(text.size() + 1);
  solved.text = text;
  const Trie& trie = vocabulary_.trie();
  for (std::size_t length = shared + 1; length <= text.size(); ++length) {
    NodeId node = Trie::kRoot;
    for (std::size_t left = length; left > 0; --left) {
      node = trie.child(node, byte_at(text, text.size() - left));
      if (node == kNoNode) break;
      if (trie[node].token != kNoToken && best[left - 1].count < best[length].count &&
          std::ranges::find(unusable_, trie[node].token) == unusable_.end()) {
        best[length] = {best[left - 1].count + 1, trie[node].token};
      }
    }
  }
  return solved;
}

std::optional<std::vector<TokenId>> Spellings::tokens(std::string_view text) {
  const std::vector<Suffix>& best = solve(text).suffixes;
  if (best[text.size()].count == kNone) return std::nullopt;
  std::vector<TokenId> tokens;
  tokens.reserve(best[text.size()].count);
  for (std::size_t left = text.size(); left > 0; left -= vocabulary_.bytes(tokens.back()).size())
    tokens.push_back(best[left].first);
  return tokens;
}

}  // namespace mw
