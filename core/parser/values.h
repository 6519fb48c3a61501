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
enum ListId : u32 { kEmptyList };

// Values, and lists of them that share their tails. Equal ones get equal ids.
class Values {
 public:
  ValueId intern(std::string canonical) {
    return ids_.try_emplace(std::move(canonical), ValueId{size32(ids_)}).first->second;
  }

  ListId add(ListId list, ValueId value) {
    const auto [id, is_new] = lists_.insert(pack(list, value), ListId{size32(links_) + 1});
    if (is_new)
      links_.push_back(
          {value, list == kEmptyList ? value : std::max(value, links_[list - 1].newest), list});
    return *id;
  }

  bool contains(ListId list, ValueId value) const {
    for (; list != kEmptyList && links_[list - 1].newest >= value; list = links_[list - 1].rest) {
      if (links_[list - 1].value == value) return true;
    }
    return false;
  }

 private:
  struct Link {
    ValueId value;
    ValueId newest;  // in the whole list, so that a value never met before is told at once
    ListId rest;
  };

  std::unordered_map<std::string, ValueId> ids_;
  FlatMap<u64, ListId> lists_;
  std::vector<Link> links_;
};

// A trie of the decoded strings in all remembered values. A string that leaves it is new, and so is
// whatever holds that string; only tokens that stay on it can lead to a repeat. It never shrinks:
// what a rollback or another fork leaves in it costs time and never changes a mask.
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
