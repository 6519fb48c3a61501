#include "vocabulary/place.h"

#include <iterator>
#include <numeric>

namespace mw {
namespace {

void sort_nodes(std::vector<NodeId>& nodes) {
  constexpr std::size_t kFewestForRadix = 96;
  if (nodes.size() < kFewestForRadix) return void(std::ranges::sort(nodes));
  std::vector<NodeId> sorted(nodes.size());
  const u64 highest = std::ranges::max(nodes);
  for (u32 shift = 0; highest >> shift; shift += 8) {
    std::array<u32, 256> starts{};
    for (const NodeId node : nodes) ++starts[node >> shift & 0xFF];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0u);
    for (const NodeId node : nodes) sorted[starts[node >> shift & 0xFF]++] = node;
    nodes.swap(sorted);
  }
}

}  // namespace

Place Frontier::make(std::vector<NodeId> nodes, const Vocabulary& vocabulary, Account& account,
                     std::unique_ptr<Frontier>& owner, std::optional<Groups> telling) {
  if (nodes.size() <= (telling ? 0 : 1)) return {nodes.empty() ? kNoNode : nodes[0]};
  sort_nodes(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  owner.reset(new Frontier(std::move(nodes), vocabulary, account, telling));
  return {kNoNode, owner.get()};
}

Frontier::Frontier(std::vector<NodeId> nodes, const Vocabulary& vocabulary, Account& account,
                   std::optional<Groups> telling)
    : id_(hash_of(Nodes(nodes), vocabulary.id() ^ (telling ? hash_of(telling->words) : 0))),
      telling_(telling),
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

void Frontier::list_children() const {
  Meter::spend(nodes_.size());
  const std::lock_guard lock(mutex_);
  if (is_listed_.load(std::memory_order_relaxed)) return;
  const Trie& trie = vocabulary_.trie();
  const auto for_each_child = [&](auto visit) {
    for (const NodeId parent : nodes_) {
      for (NodeId id = trie[parent].first_child; id < trie[parent].children_end(); ++id) {
        if (!telling_ || trie.holds(id, *telling_)) visit(id, trie[id].byte);
      }
    }
  };
  child_bytes_.clear();
  std::array<u32, 256> slots{};  // first counts, and then where each byte's next node goes
  for_each_child([&](NodeId, u8 byte) {
    if (slots[byte]++ == 0) child_bytes_ += static_cast<char>(byte);
  });
  children_ = std::make_unique<Child[]>(child_bytes_.size());
  u32 total = 0;
  for (std::size_t at = 0; at < child_bytes_.size(); ++at) {
    children_[at].begin = total;
    children_[at].end = total += std::exchange(slots[byte_at(child_bytes_, at)], total);
  }
  child_nodes_.resize(total);
  for_each_child([&](NodeId id, u8 byte) { child_nodes_[slots[byte]++] = id; });
  account_.charge(sizeof(Child) * child_bytes_.size() + bytes_of(child_nodes_));
  is_listed_.store(true, std::memory_order_release);
}

void Frontier::make_child(Child& child, u8 byte) const {
  const std::lock_guard lock(mutex_);
  if (child.is_made.load(std::memory_order_relaxed)) return;
  const bool is_untold = telling_ && !telling_->has_byte(byte);
  child.made.place =
      make({child_nodes_.begin() + child.begin, child_nodes_.begin() + child.end}, vocabulary_,
           account_, child.made.frontier, is_untold ? telling_ : std::nullopt);
  child.is_made.store(true, std::memory_order_release);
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
