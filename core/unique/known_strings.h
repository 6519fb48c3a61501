// A trie of the decoded strings and canonical numbers in all remembered values. A string that
// leaves it is new, and so is whatever holds that string; only tokens that stay on it can lead to a
// repeat. It never shrinks: what a rollback or another fork leaves in it costs time and never
// changes a mask.
#pragma once

#include "base/unicode.h"
#include "unique/json_text.h"
#include "unique/values.h"

namespace mw {

class KnownStrings {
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
  std::size_t size() const { return strings_; }
  std::size_t bytes() const { return bytes_of(nodes_); }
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

  // Where the contents of a JSON string lead, or kNone. `escape` becomes the unfinished escape at
  // their end.
  u32 follow(std::string_view contents, std::string_view& escape) const {
    u32 node = empty() ? kNone : kRoot;
    std::size_t at = 0;
    for (std::string decoded;
         node != kNone && at < contents.size() && read_string_char(contents, at, decoded);
         decoded.clear()) {
      for (std::size_t i = 0; node != kNone && i < decoded.size(); ++i)
        node = child(node, byte_at(decoded, i));
    }
    escape = contents.substr(at);
    return node;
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
    strings_ += !std::exchange(nodes_[at].ends_string, true);
    return nodes_[at];
  }

 private:
  std::vector<Node> nodes_;
  std::size_t strings_ = 0;
};

}  // namespace mw
