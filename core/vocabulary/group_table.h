// For each byte group, a set of tokens. The union over any groups takes a few passes over a row,
// since rare groups are lists, and groups that patterns tend to treat alike also share a row.
#pragma once

#include "base/bits.h"
#include "vocabulary/byte_groups.h"

namespace mw {

class GroupTable {
 public:
  // Tokens must come in order, and `finish` after the last.
  void insert(u32 group, TokenId token) {
    if (lists_[group].empty() || lists_[group].back() != token) lists_[group].push_back(token);
  }
  void finish(u32 words);

  u32 count(u32 group) const { return counts_[group]; }
  // Sets the bits of the groups' tokens.
  void add_to(u32* row, Groups groups) const;

 private:
  struct Row {
    Groups groups;
    Bits tokens;
  };

  std::array<u32, kGroupCount> counts_{};
  std::array<std::vector<TokenId>, kGroupCount> lists_;  // empty for a group with a row of its own
  std::vector<Row> rows_;                                // bundles first
};

}  // namespace mw
