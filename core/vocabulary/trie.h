// The tokens' bytes as a trie. A node's children lie side by side in byte order, and nodes with
// many children have an index, so a narrow walk touches about one cache line a byte.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/huge_pages.h"
#include "vocabulary/byte_groups.h"

namespace mw {

class Trie {
 public:
  struct Node {
    NodeId first_child{};
    TokenId token = kNoToken;
    u32 index = 0;  // into indexes_; 0 if the children are few
    u16 children : 14 = 0;
    u16 quote_below : 1 = 0;
    u16 only_ascii_below : 1 = 1;
    u8 byte = 0;
    u8 height = 0;  // bytes on the longest way down; 255 stands for any more

    NodeId child(u32 number) const { return NodeId{first_child + number}; }
    NodeId children_end() const { return child(children); }
  };

  static constexpr NodeId kRoot{};
  // The root again, without the tokens that begin with a space.
  static constexpr NodeId kRootWithoutSpace{1};

  // Whether the node is one byte into its tokens.
  bool is_first_byte(NodeId node) const {
    return node > kRootWithoutSpace &&
           (node < nodes_[kRoot].children_end() || node >= nodes_[kRootWithoutSpace].first_child);
  }

  // Empty tokens are left out.
  explicit Trie(std::span<const std::string_view> tokens);

  const Node& operator[](NodeId node) const { return nodes_[node]; }
  Groups groups_below(NodeId node) const { return groups_below_[node]; }

  // Whether the node's own byte is in one of the groups, or a byte below it is.
  bool holds(NodeId node, Groups groups) const {
    return (groups_below_[node] & groups).any() || groups.has_byte(nodes_[node].byte);
  }

  NodeId child(NodeId parent, u8 byte) const {
    const Node& node = nodes_[parent];
    if (node.index) {
      const NodeId guess = node.child(indexes_[node.index].offsets[byte]);
      return nodes_[guess].byte == byte ? guess : kNoNode;
    }
    for (NodeId at = node.first_child; at < node.children_end(); ++at) {
      if (nodes_[at].byte == byte) return at;
    }
    return kNoNode;
  }

  ByteSketch next_bytes(NodeId parent) const {
    const Node& node = nodes_[parent];
    if (node.index) return indexes_[node.index].next_bytes;
    ByteSketch sketch = 0;
    for (u32 i = 0; i < node.children; ++i) sketch |= kSketchOfByte[nodes_[node.child(i)].byte];
    return sketch;
  }

  // Only the lowest id of tokens with equal bytes is in the trie. These are (other id, lowest).
  const std::vector<std::pair<TokenId, TokenId>>& twins() const { return twins_; }

  template <class Visit>
  void for_each_token(NodeId from, Visit& visit) const {
    const Node& node = nodes_[from];
    if (node.token != kNoToken) visit(node.token);
    for (u32 i = 0; i < node.children; ++i) for_each_token(node.child(i), visit);
  }

  // All nodes below one that is not a root. They lie in one run, as the trie is built depth first.
  std::span<const Node> descendants(NodeId from) const {
    NodeId last = from;
    while (nodes_[last].children) last = nodes_[last].child(nodes_[last].children - 1);
    return {nodes_.data() + nodes_[from].first_child, nodes_.data() + nodes_[last].first_child};
  }

 private:
  struct Index {
    ByteSketch next_bytes;
    std::array<u8, 256> offsets;
  };

  struct Entry {
    u64 prefix;
    std::string_view text;
    TokenId token;
  };

  void build(NodeId node, std::span<const Entry> entries, std::size_t depth);
  void add_root_without_space();
  void add_index(NodeId node);

  HugeVector<Node> nodes_;
  HugeVector<Groups> groups_below_;
  std::vector<Index> indexes_;
  std::vector<std::pair<TokenId, TokenId>> twins_;
};

}  // namespace mw
