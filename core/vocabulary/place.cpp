#include "vocabulary/place.h"

#include <iterator>

namespace mw {

Place Frontier::make(std::vector<NodeId> nodes, const Vocabulary& vocabulary, Account& account,
                     std::unique_ptr<Frontier>& owner) {
  if (nodes.size() <= 1) return {nodes.empty() ? kNoNode : nodes[0]};
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  owner.reset(new Frontier(std::move(nodes), vocabulary, account));
  return {kNoNode, owner.get()};
}

Frontier::Frontier(std::vector<NodeId> nodes, const Vocabulary& vocabulary, Account& account)
    : id_(hash_of(Nodes(nodes), vocabulary.id())),
      nodes_(std::move(nodes)),
      vocabulary_(vocabulary),
      account_(account) {
  for (const NodeId id : nodes_) {
    const Trie::Node& node = vocabulary.trie()[id];
    if (node.token != kNoToken) tokens_.push_back(node.token);
    next_bytes_ |= vocabulary.trie().next_bytes(id);
    has_quote_below_ |= node.quote_below != 0;
  }
  account.charge(sizeof(Frontier) + sizeof(u32) * (nodes_.capacity() + tokens_.capacity()));
}

void Frontier::merge_children() const {
  Meter::spend(nodes_.size());
  const std::lock_guard lock(mutex_);
  if (merged_.load(std::memory_order_relaxed)) return;
  const Trie& trie = vocabulary_.trie();
  std::vector<u64> edges;
  for (const NodeId id : nodes_) {
    for (u32 i = 0; i < trie[id].children; ++i) {
      edges.push_back(pack(trie[trie[id].child(i)].byte, trie[id].child(i)));
    }
  }
  std::ranges::sort(edges);
  for (std::size_t at = 0; at < edges.size();) {
    const u64 byte = edges[at] >> 32;
    std::vector<NodeId> nodes;
    for (; at < edges.size() && edges[at] >> 32 == byte; ++at)
      nodes.push_back(static_cast<NodeId>(edges[at]));
    child_bytes_ += static_cast<char>(byte);
    Owned& child = children_.emplace_back();
    child.place = make(std::move(nodes), vocabulary_, account_, child.frontier);
  }
  account_.charge(sizeof(Owned) * children_.capacity());
  merged_.store(true, std::memory_order_release);
}

Place Place::without(Nodes removed) const {
  if (!frontier) return std::ranges::binary_search(removed, node) ? Place{} : *this;
  const std::lock_guard lock(frontier->mutex_);
  for (const auto& [key, subset] : frontier->subsets_) {
    if (std::ranges::equal(key, removed)) return subset.place;
  }
  std::vector<NodeId> kept;
  std::ranges::set_difference(frontier->nodes_, removed, std::back_inserter(kept));
  Frontier::Owned subset;
  subset.place =
      Frontier::make(std::move(kept), frontier->vocabulary_, frontier->account_, subset.frontier);
  frontier->subsets_.emplace_back(std::vector(removed.begin(), removed.end()), std::move(subset));
  return frontier->subsets_.back().second.place;
}

}  // namespace mw
