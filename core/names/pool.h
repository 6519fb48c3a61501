// Values made of 32-bit words, and lists of them, each named by one integer. Equal ones get the
// same id, and none is ever changed.
#pragma once

#include <cstring>

#include "base/tables.h"

namespace mw::names {

template <class T>
Words words_of(std::span<const T> values) {
  static_assert(std::has_unique_object_representations_v<T> && sizeof(T) % sizeof(u32) == 0);
  return {reinterpret_cast<const u32*>(values.data()), values.size_bytes() / sizeof(u32)};
}

template <class T>
class Pool {
 public:
  u32 intern(const T& value) { return keys_.intern(words_of(std::span(&value, 1))).first; }
  T operator[](u32 id) const {
    T value;
    std::memcpy(static_cast<void*>(&value), keys_[id].data(), sizeof value);
    return value;
  }
  std::size_t bytes() const { return keys_.bytes(); }

 private:
  Interner keys_;
};

// List 0 is empty. Spans last as long as the lists do.
template <class T>
class Lists {
 public:
  Lists() { intern({}); }

  u32 intern(std::span<const T> values) {
    Meter::spend(1 + values.size() / 4);
    const auto [id, is_new] = keys_.intern(words_of(values));
    if (is_new) lists_.emplace_back(values.begin(), values.end());
    return id;
  }
  u32 with(u32 id, const T& value) {
    scratch_.assign(lists_[id].begin(), lists_[id].end());
    scratch_.push_back(value);
    return intern(scratch_);
  }
  u32 with_once(u32 id, const T& value) { return has(id, value) ? id : with(id, value); }
  bool has(u32 id, const T& value) const {
    Meter::spend(lists_[id].size() / 16);
    return std::ranges::find(lists_[id], value) != lists_[id].end();
  }
  std::span<const T> operator[](u32 id) const { return lists_[id]; }
  std::size_t bytes() const { return 2 * keys_.bytes() + bytes_of(lists_); }

 private:
  Interner keys_;
  std::vector<std::vector<T>> lists_;
  std::vector<T> scratch_;
};

}  // namespace mw::names
