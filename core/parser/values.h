// What is remembered so that no key, and no item of a distinct array, comes twice. That is not
// context-free, so these are kept beside the parser's sets, which refer to them by id.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "base/tables.h"
#include "base/unicode.h"

namespace mw {

enum ValueId : u32 {};
enum ValueSetId : u32 { kNoValues };

// Values, and sets of them. A set is a tree that branches on the bits of its values' hashes, and
// shares all but one path with the set that it was made from.
class Values {
 public:
  ValueId intern(std::string canonical) {
    return ids_.try_emplace(std::move(canonical), ValueId{size32(ids_)}).first->second;
  }

  // The value must not be in the set.
  ValueSetId add(ValueSetId set, ValueId value) {
    const auto [known, is_new] = additions_.insert(pack(set, value), ValueSetId{size32(nodes_)});
    if (!is_new) return *known;
    for (u32 path = path_of(value); set != kNoValues; path >>= 1) {
      Node copy = nodes_[set];
      set = std::exchange(copy.children[path & 1], ValueSetId{size32(nodes_) + 1});
      nodes_.push_back(copy);
    }
    nodes_.push_back({value});
    return *known;
  }

  bool contains(ValueSetId set, ValueId value) const {
    for (u32 path = path_of(value); set != kNoValues && nodes_[set].value != value; path >>= 1)
      set = nodes_[set].children[path & 1];
    return set != kNoValues;
  }

 private:
  struct Node {
    ValueId value{};
    std::array<ValueSetId, 2> children{};
  };

  static u32 path_of(ValueId value) { return static_cast<u32>(hash_of(u64{value})); }

  std::unordered_map<std::string, ValueId> ids_;
  FlatMap<u64, ValueSetId> additions_;
  std::vector<Node> nodes_{1};
};

// A trie of the decoded strings and canonical numbers in all remembered values. A string that
// leaves it is new, and so is whatever holds that string; only tokens that stay on it can lead to a
// repeat. It never shrinks: what a rollback or another fork leaves in it costs time and never
// changes a mask.
class Track {
 public:
  struct Node {
    u32 first_child = kNone;
    u32 next_sibling = kNone;
    u8 byte = 0;
    bool ends_string = false;
    ValueId key{kNone};  // if that string was an unlisted key
  };

  static constexpr u32 kRoot = 0;

  bool empty() const { return nodes_.empty(); }
  const Node& operator[](u32 node) const { return nodes_[node]; }

  u32 child(u32 parent, u8 byte) const {
    u32 at = nodes_[parent].first_child;
    while (at != kNone && nodes_[at].byte != byte) at = nodes_[at].next_sibling;
    return at;
  }

  bool holds(std::string_view decoded) const {
    u32 at = empty() ? kNone : kRoot;
    for (std::size_t i = 0; at != kNone && i < decoded.size(); ++i)
      at = child(at, byte_at(decoded, i));
    return at != kNone && nodes_[at].ends_string;
  }

  Node& add(std::string_view decoded) {
    if (nodes_.empty()) nodes_.emplace_back();
    u32 at = kRoot;
    for (const char byte : decoded) {
      const u32 parent = std::exchange(at, child(at, static_cast<u8>(byte)));
      if (at != kNone) continue;
      at = size32(nodes_);
      const u32 sibling = std::exchange(nodes_[parent].first_child, at);
      nodes_.push_back({kNone, sibling, static_cast<u8>(byte)});
    }
    nodes_[at].ends_string = true;
    return nodes_[at];
  }

 private:
  std::vector<Node> nodes_;
};

}  // namespace mw
