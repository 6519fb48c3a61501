#include "vocabulary/group_table.h"

#include <string_view>

namespace mw {
namespace {

std::array<Groups, 5> bundles() {
  Groups punctuation;
  for (const char byte : std::string_view("!#%&()*+,:;<=>?@[]^`{|}~\t\r\n"))
    punctuation |= Groups::of_byte(static_cast<u8>(byte));
  return {kGroupsBeyondAscii, Groups::of_range('a', 'z'), Groups::of_range('A', 'Z'),
          Groups::of_range('0', '9'), punctuation};
}

}  // namespace

void GroupTable::finish(u32 words) {
  const auto add_row = [&](Groups groups) {
    Bits row(words);
    groups.for_each([&](u32 group) {
      for (const TokenId token : lists_[group]) set_bit(row.data(), token);
    });
    rows_.push_back({groups, std::move(row)});
  };
  for (const Groups bundle : bundles()) add_row(bundle);
  for (u32 group = 0; group < kGroupCount; ++group) {
    counts_[group] = size32(lists_[group]);
    if (counts_[group] > words / 4) {
      add_row(Groups::only(group));
      lists_[group].clear();
    }
    lists_[group].shrink_to_fit();
  }
}

void GroupTable::add_to(u32* row, Groups groups) const {
  for (const Row& shared : rows_) {
    if ((shared.groups & ~groups).any()) continue;
    or_words(row, shared.tokens.data(), shared.tokens.size());
    groups = groups & ~shared.groups;
  }
  groups.for_each([&](u32 group) {
    for (const TokenId token : lists_[group]) set_bit(row, token);
  });
}

}  // namespace mw
