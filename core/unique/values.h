// The keys and items that have come, and sets of them, each named by an id.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "base/tables.h"

namespace mw {

enum ValueId : u32 {};
enum ValueSetId : u32 { kNoValues };

// Values, and sets of them. A set is a tree that branches on the bits of its values' hashes, and
// shares all but one path with the set that it was made from.
class Values {
 public:
  struct Addition {
    ValueSetId to;
    ValueId value;
  };

  ValueId intern(std::string canonical) {
    const auto [entry, is_new] = ids_.try_emplace(std::move(canonical), ValueId{size32(ids_)});
    if (is_new) text_bytes_ += kBytesOfEntry + entry->first.capacity();
    return entry->second;
  }

  std::size_t bytes() const { return text_bytes_ + additions_.bytes() + bytes_of(nodes_); }

  // The value must not be in the set.
  ValueSetId add(ValueSetId set, ValueId value) {
    const auto [known, is_new] = additions_.insert(pack(set, value), ValueSetId{size32(nodes_)});
    if (!is_new) return *known;
    const Addition addition{set, value};
    for (u32 path = path_of(value); set != kNoValues; path >>= 1) {
      Node copy = nodes_[set];
      set = std::exchange(copy.children[path & 1], ValueSetId{size32(nodes_) + 1});
      nodes_.push_back(copy);
    }
    nodes_.push_back({value});
    last_additions_.insert(*known, addition);
    return *known;
  }

  // How a set that is not empty was made.
  Addition last_addition(ValueSetId set) const { return *last_additions_.find(set); }

  bool contains(ValueSetId set, ValueId value) const {
    for (u32 path = path_of(value); set != kNoValues && nodes_[set].value != value; path >>= 1)
      set = nodes_[set].children[path & 1];
    return set != kNoValues;
  }

 private:
  static constexpr std::size_t kBytesOfEntry = 80;

  struct Node {
    ValueId value{};
    std::array<ValueSetId, 2> children{};
  };

  static u32 path_of(ValueId value) { return static_cast<u32>(hash_of(u64{value})); }

  std::unordered_map<std::string, ValueId> ids_;
  std::size_t text_bytes_ = 0;
  FlatMap<u64, ValueSetId> additions_;
  mutable FlatMap<u64, Addition> last_additions_;
  std::vector<Node> nodes_{1};
};

}  // namespace mw
