// A set of fixed texts, kept sorted. Those that share a prefix form a range, so the sorted array
// serves as a trie and nothing is built for 50,000 labels but their order.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "base/unicode.h"

namespace mw {

// The literals in [begin, end) start with the `depth` bytes read so far.
struct LiteralCursor {
  u32 begin = 0;
  u32 end = 0;
  u32 depth = 0;

  bool operator==(const LiteralCursor&) const = default;
};

class Literals {
 public:
  Literals() = default;

  // Keeps the texts that `keep` approves of.
  template <class Keep>
  Literals(std::span<const std::string_view> texts, Keep keep) {
    std::size_t bytes = 0;
    entries_.reserve(texts.size());
    for (u32 index = 0; index < texts.size(); ++index) {
      if (!keep(texts[index])) continue;
      entries_.push_back({texts[index], index});
      bytes += texts[index].size();
      shortest_ = std::min(shortest_, size32(texts[index]));
      longest_ = std::max(longest_, size32(texts[index]));
    }
    std::ranges::sort(entries_, {}, &Entry::text);
    entries_.erase(std::unique(entries_.begin(), entries_.end(),
                               [](const Entry& a, const Entry& b) { return a.text == b.text; }),
                   entries_.end());
    storage_ = std::make_unique<char[]>(bytes);
    char* free = storage_.get();
    for (Entry& entry : entries_) {
      const char* const begin = std::exchange(free, std::ranges::copy(entry.text, free).out);
      entry.text = {begin, entry.text.size()};
    }
  }

  u32 size() const { return size32(entries_); }
  u32 shortest() const { return shortest_; }
  u32 longest() const { return longest_; }
  std::string_view operator[](u32 at) const { return entries_[at].text; }
  // Where a literal stood in the list that was given.
  u32 index(u32 at) const { return entries_[at].index; }

  LiteralCursor start() const { return {0, size(), 0}; }
  // Then the literal is the first of the range.
  bool has_ended(LiteralCursor cursor) const {
    return entries_[cursor.begin].text.size() == cursor.depth;
  }

  bool step(LiteralCursor& cursor, u8 byte) const {
    const auto byte_of = [&](const Entry& entry) { return byte_at(entry.text, cursor.depth); };
    const std::span range(entries_.data() + cursor.begin + has_ended(cursor),
                          entries_.data() + cursor.end);
    if (range.size() == 1) {
      const bool fits = byte_of(range[0]) == byte;
      cursor = {cursor.end - 1, cursor.end, cursor.depth + 1};
      return fits;
    }
    const auto found = std::ranges::equal_range(range, byte, {}, byte_of);
    const auto begin = static_cast<u32>(std::to_address(found.begin()) - entries_.data());
    cursor = {begin, begin + size32(found), cursor.depth + 1};
    return !found.empty();
  }

  // The literals from `at` on that go on with the same byte as the one there.
  LiteralCursor branch(LiteralCursor cursor, u32 at) const {
    const u8 byte = byte_at(entries_[at].text, cursor.depth);
    const auto is_same = [&](const Entry& entry) {
      return byte_at(entry.text, cursor.depth) == byte;
    };
    const Entry* const all = entries_.data();
    const Entry* end = all + at + 1;
    if (end != all + cursor.end && is_same(*end))
      end = std::partition_point(end, all + cursor.end, is_same);
    return {at, static_cast<u32>(end - all), cursor.depth + 1};
  }

  bool contains(std::string_view text) const {
    return std::ranges::binary_search(entries_, text, {}, &Entry::text);
  }

 private:
  struct Entry {
    std::string_view text;
    u32 index;
  };

  std::vector<Entry> entries_;
  std::unique_ptr<char[]> storage_;
  u32 shortest_ = kUnbounded;
  u32 longest_ = 0;
};

}  // namespace mw
