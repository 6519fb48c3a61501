#include "vocabulary/trie.h"

#include <algorithm>
#include <tuple>

#include "base/unicode.h"

namespace mw {
namespace {

constexpr u32 kIndexedChildren = 8;

u64 sort_prefix(std::string_view text) {
  u64 prefix = 0;
  for (std::size_t at = 0; at < 8; ++at)
    prefix = prefix << 8 | (at < text.size() ? byte_at(text, at) : 0u);
  return prefix;
}

}  // namespace

Trie::Trie(std::span<const std::string_view> tokens) : nodes_(2), indexes_(1) {
  std::vector<Entry> entries;
  entries.reserve(tokens.size());
  for (TokenId token{}; token < tokens.size(); ++token) {
    if (!tokens[token].empty())
      entries.push_back({sort_prefix(tokens[token]), tokens[token], token});
  }
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    return std::tie(a.text, a.token) < std::tie(b.text, b.token);
  });

  std::size_t count = 2 + 256;
  std::string_view previous;
  for (const Entry& entry : entries) {
    count += static_cast<std::size_t>(entry.text.end() -
                                      std::ranges::mismatch(entry.text, previous).in1);
    previous = entry.text;
  }
  nodes_.reserve(count);
  groups_below_.resize(count);
  build(kRoot, entries, 0);
  add_root_without_space();
}

void Trie::build(NodeId node, std::span<const Entry> entries, std::size_t depth) {
  for (; !entries.empty() && entries[0].text.size() == depth; entries = entries.subspan(1)) {
    if (nodes_[node].token == kNoToken) {
      nodes_[node].token = entries[0].token;
    } else {
      twins_.emplace_back(entries[0].token, nodes_[node].token);
    }
  }
  const NodeId first{size32(nodes_)};
  for (const Entry& entry : entries) {
    const u8 byte = byte_at(entry.text, depth);
    if (nodes_.size() == first || nodes_.back().byte != byte) nodes_.emplace_back().byte = byte;
  }
  const NodeId end{size32(nodes_)};
  nodes_[node].first_child = first;
  nodes_[node].children = (end - first) & 0x1FF;
  add_index(node);

  for (NodeId child = first; child < end; ++child) {
    const u8 byte = nodes_[child].byte;
    std::size_t taken = 0;
    while (taken < entries.size() && byte_at(entries[taken].text, depth) == byte) ++taken;
    build(child, entries.first(taken), depth + 1);
    entries = entries.subspan(taken);
    groups_below_[node] |= groups_below_[child];
    groups_below_[node] |= Groups::of_byte(byte);
    if (byte >= 0x80 || !nodes_[child].only_ascii_below) nodes_[node].only_ascii_below = false;
    const int height = std::min(255, nodes_[child].height + 1);
    nodes_[node].height = std::max(nodes_[node].height, static_cast<u8>(height));
  }
  nodes_[node].quote_below = groups_below_[node].has('"');
}

void Trie::add_root_without_space() {
  Node root = nodes_[kRoot];
  const NodeId first{size32(nodes_)};
  for (NodeId child = root.first_child; child < root.children_end(); ++child) {
    if (nodes_[child].byte == ' ') continue;
    groups_below_[nodes_.size()] = groups_below_[child];
    nodes_.push_back(nodes_[child]);
  }
  root.first_child = first;
  root.children = (size32(nodes_) - first) & 0x1FF;
  root.index = 0;
  nodes_[kRootWithoutSpace] = root;
  groups_below_[kRootWithoutSpace] = groups_below_[kRoot];
  add_index(kRootWithoutSpace);
}

void Trie::add_index(NodeId parent) {
  Node& node = nodes_[parent];
  if (node.children < kIndexedChildren) return;
  Index index{next_bytes(parent), {}};
  for (u32 i = 0; i < node.children; ++i)
    index.offsets[nodes_[node.child(i)].byte] = static_cast<u8>(i);
  node.index = size32(indexes_);
  indexes_.push_back(index);
}

}  // namespace mw
