// Insert-only hash tables. The standard ones allocate for each entry, which a mask cannot afford.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/ids.h"
#include "base/meter.h"

namespace mw {

using Words = std::span<const u32>;

inline u64 pack(u32 high, u32 low) { return u64{high} << 32 | low; }
inline u64 hash_of(u64 key) { return mix(mix(0, key), 1); }

template <std::size_t N>
u64 hash_of(const std::array<u64, N>& key) {
  u64 hash = 0;
  for (const u64 part : key) hash = mix(hash, part);
  return mix(hash, 1);
}

inline bool same(u64 a, u64 b) { return a == b; }

// The array's own `==` calls memcmp.
template <std::size_t N>
bool same(const std::array<u64, N>& a, const std::array<u64, N>& b) {
  u64 difference = 0;
  for (std::size_t i = 0; i < N; ++i) difference |= a[i] ^ b[i];
  return difference == 0;
}

// Of words, or of ids.
template <class Word>
u64 hash_of(std::span<const Word> words, u64 seed = 0) {
  u64 hash = mix(seed, words.size());
  std::size_t i = 0;
  for (; i + 1 < words.size(); i += 2) hash = mix(hash, pack(words[i], words[i + 1]));
  return mix(hash, i < words.size() ? u32{words[i]} : 0);
}

// Room that was never written to takes no memory.
template <class T>
std::size_t bytes_of(const std::vector<T>& values) {
  return values.size() * sizeof(T);
}

// Pointers into it last until the next insertion.
template <class Key, class Value>
class FlatMap {
 public:
  Value* find(const Key& key) {
    if (slots_.empty()) return nullptr;
    Slot& slot = probe(key);
    return slot.used ? &slot.value : nullptr;
  }

  // The entry, and whether it is new.
  std::pair<Value*, bool> insert(const Key& key, Value value) {
    if (2 * (count_ + 1) > slots_.size()) grow();
    Slot& slot = probe(key);
    if (slot.used) return {&slot.value, false};
    slot = {key, std::move(value), true};
    ++count_;
    return {&slot.value, true};
  }

  std::size_t size() const { return count_; }
  std::size_t bytes() const { return bytes_of(slots_); }

  // Costs no more than the insertions did.
  void clear() {
    if (count_ == 0) return;
    slots_.assign(slots_.size() > 16 * count_ + 64 ? 64 : slots_.size(), Slot{});
    count_ = 0;
  }

 private:
  struct Slot {
    Key key{};
    Value value{};
    bool used = false;
  };

  Slot& probe(const Key& key) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t at = hash_of(key) & mask;
    while (slots_[at].used && !same(slots_[at].key, key)) at = (at + 1) & mask;
    return slots_[at];
  }

  void grow() {
    auto old =
        std::exchange(slots_, std::vector<Slot>(std::max<std::size_t>(32, 2 * slots_.size())));
    for (Slot& slot : old) {
      if (slot.used) probe(slot.key) = std::move(slot);
    }
  }

  std::vector<Slot> slots_;
  std::size_t count_ = 0;
};

struct KeyHash {
  std::size_t operator()(const auto& key) const { return hash_of(key); }
};

// Slower than `FlatMap`, but references into it outlast insertions.
template <class Key, class Value>
using StableMap = std::unordered_map<Key, Value, KeyHash>;

// Gives equal arrays equal, dense ids. A span from it lasts until the next insertion.
class Interner {
 public:
  u32 find(Words words) const {
    return slots_.empty() ? kNone : slots_[probe(words, static_cast<u32>(hash_of(words)))].id;
  }

  // The id, and whether it is new.
  std::pair<u32, bool> intern(Words words) {
    if (2 * (ends_.size() + 1) > slots_.size()) grow();
    const u32 hash = static_cast<u32>(hash_of(words));
    Slot& slot = slots_[probe(words, hash)];
    if (slot.id != kNone) return {slot.id, false};
    pool_.insert(pool_.end(), words.begin(), words.end());
    ends_.push_back(pool_.size());
    slot = {hash, size32(ends_) - 1};
    return {slot.id, true};
  }

  Words operator[](u32 id) const {
    return {pool_.data() + (id ? ends_[id - 1] : 0), pool_.data() + ends_[id]};
  }

  u32 size() const { return size32(ends_); }
  std::size_t words() const { return pool_.size(); }
  std::size_t bytes() const { return bytes_of(pool_) + bytes_of(ends_) + bytes_of(slots_); }

 private:
  struct Slot {
    u32 hash = 0;
    u32 id = kNone;
  };

  std::size_t probe(Words words, u32 hash) const {
    const std::size_t mask = slots_.size() - 1;
    for (std::size_t at = hash & mask;; at = (at + 1) & mask) {
      const Slot& slot = slots_[at];
      if (slot.id == kNone) return at;
      if (slot.hash == hash && std::ranges::equal((*this)[slot.id], words)) return at;
    }
  }

  void grow() {
    const auto old =
        std::exchange(slots_, std::vector<Slot>(std::max<std::size_t>(64, 4 * slots_.size())));
    const std::size_t mask = slots_.size() - 1;
    ends_.reserve(slots_.size() / 2);
    pool_.reserve(slots_.size() * 2);
    for (const Slot& slot : old) {
      if (slot.id == kNone) continue;
      std::size_t at = slot.hash & mask;
      while (slots_[at].id != kNone) at = (at + 1) & mask;
      slots_[at] = slot;
    }
  }

  std::vector<u32> pool_;
  std::vector<std::size_t> ends_;
  std::vector<Slot> slots_;
};

// Owns entries that have a `key`. Any thread may find while one thread at a time inserts.
template <class Entry>
class SharedTable {
 public:
  template <class Key>
  const Entry* find(const Key& key) const {
    const Slots* slots = current_.load(std::memory_order_acquire);
    if (!slots) return nullptr;
    const std::size_t mask = slots->size() - 1;
    for (std::size_t at = hash_of(key) & mask;; at = (at + 1) & mask) {
      const Entry* entry = (*slots)[at].load(std::memory_order_acquire);
      if (!entry || same(entry->key, key)) return entry;
    }
  }

  const Entry& insert(std::unique_ptr<Entry> entry) {
    if (const Entry* earlier = find(entry->key)) return *earlier;
    if (generations_.empty() || 2 * (entries_.size() + 1) > generations_.back()->size()) {
      // Readers may still be in the old slots, so those stay.
      generations_.push_back(
          std::make_unique<Slots>(generations_.empty() ? 32 : 4 * generations_.back()->size()));
      for (const auto& old : entries_) place(old.get());
      current_.store(generations_.back().get(), std::memory_order_release);
    }
    entries_.push_back(std::move(entry));
    place(entries_.back().get());
    return *entries_.back();
  }

 private:
  using Slots = std::vector<std::atomic<const Entry*>>;

  void place(const Entry* entry) {
    Slots& slots = *generations_.back();
    const std::size_t mask = slots.size() - 1;
    std::size_t at = hash_of(entry->key) & mask;
    while (slots[at].load(std::memory_order_relaxed)) at = (at + 1) & mask;
    slots[at].store(entry, std::memory_order_release);
  }

  std::atomic<const Slots*> current_{nullptr};
  std::vector<std::unique_ptr<Slots>> generations_;
  std::vector<std::unique_ptr<Entry>> entries_;
};

}  // namespace mw
