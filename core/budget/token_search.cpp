#include "budget/token_search.h"

#include <queue>

namespace mw {
namespace {

constexpr std::size_t kMostExpansions = 400;
constexpr std::size_t kMostAnswers = 10'000;

}  // namespace

// Equal for positions with the same future.
u64 TokenSearch::fingerprint(const Position& position, std::string_view text) const {
  const Parser& parser = scanner_.parser;
  u64 hash = hash_of(pack(position.boundary, position.may_skip_space));
  bool needs_text =
      position.boundary != kNoSet && parser[position.boundary].exposure.in_distinct_array();
  for (const Thread& thread : position.threads) {
    const Expect& expect = parser[thread.expect];
    hash = mix(hash, hash_of(thread.key()));
    needs_text |=
        expect.kind == Expecting::kUnlistedKey || parser[expect.set].exposure.in_distinct_array();
  }
  return needs_text ? mix(hash, std::hash<std::string_view>()(text)) : hash;
}

std::optional<std::vector<TokenId>> TokenSearch::finish(const Position& position,
                                                        const std::string& text) {
  const u64 key = fingerprint(position, text);
  if (const auto* known = answers_.find(key)) return *known;
  if (answers_.size() > kMostAnswers) answers_.clear();
  return *answers_.insert(key, explore(position, text)).first;
}

// Goes on from whichever position is nearest the end in bytes.
std::optional<std::vector<TokenId>> TokenSearch::explore(const Position& position,
                                                         const std::string& text) {
  using Entry = std::pair<Cost, u32>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  trials_.assign({{position, text, kNone, kNoToken}});
  met_.clear();
  queue.emplace(0, 0);
  for (std::size_t expansions = 0; !queue.empty() && expansions < kMostExpansions; ++expansions) {
    const u32 index = queue.top().second;
    queue.pop();
    if (scanner_.is_complete(trials_[index].position)) {
      std::vector<TokenId> tokens;
      for (u32 at = index; at != 0; at = trials_[at].parent) tokens.push_back(trials_[at].token);
      return std::vector(tokens.rbegin(), tokens.rend());
    }
    const u32 known = size32(trials_);
    const Trial from{trials_[index].position, trials_[index].text, index, kNoToken};
    add_tokens_below(Trie::kRoot, from);
    scanner_.for_each_token_set(from.position, [&](ExpectId, const TokenSet& set) {
      Trial& next = trials_.emplace_back(from);
      scanner_.advance_token(next.position, next.text, next.token = set.example, false);
    });
    for (u32 added = known; added < trials_.size(); ++added)
      queue.emplace(prices_.cost(trials_[added].position), added);
  }
  return std::nullopt;
}

void TokenSearch::add_tokens_below(NodeId node, const Trial& from) {
  const Trie& trie = scanner_.vocabulary.trie();
  Trial next;
  for (NodeId child = trie[node].first_child; child < trie[node].children_end(); ++child) {
    Meter::spend(2 + from.text.size() / 256);
    next = from;
    if (!scanner_.advance(next.position, next.text, trie[child].byte, false)) continue;
    next.token = trie[child].token;
    if (next.token != kNoToken && !speller_.is_stop(next.token) &&
        met_.insert(fingerprint(next.position, next.text), true).second) {
      Meter::spend(16 + next.text.size() / 8);
      trials_.push_back(next);
    }
    add_tokens_below(child, next);
  }
}

}  // namespace mw
