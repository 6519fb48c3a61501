#include "lexeme/cache.h"

#include <cstring>
#include <unordered_map>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace mw {
namespace {

// Releasing takes milliseconds, so a small cache does not do it at every trim.
constexpr std::size_t kDroppedBytesPerRelease = std::size_t{24} << 20;

// glibc keeps freed memory for the thread that allocated it, so threads that fill the cache in turn
// would each come to hold a whole cache's worth.
void release_free_memory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

struct Entry {
  std::shared_ptr<const std::vector<u32>> code;
  u64 alphabet;
  std::shared_ptr<Lexeme> lexeme;
  u64 last_used;
};

// Freed outside the lock.
using Dropped = std::vector<std::shared_ptr<void>>;

struct Cache {
  std::size_t bytes() const {
    std::size_t total = 0;
    for (const auto& [hash, entry] : entries) total += entry.lexeme->account().bytes();
    for (const auto& [slot, tenant] : tenants) total += tenant->account.bytes();
    return total;
  }

  // The size is summed only when the charges since the last sum could have filled the cache.
  void trim(std::size_t budget, Dropped& dropped) {
    const std::size_t charges = Account::all_charges.load(std::memory_order_relaxed);
    if (summed_bytes + (charges - charges_at_sum) <= budget) return;
    charges_at_sum = charges;
    summed_bytes = bytes();
    const std::size_t goal = budget - budget / 8;
    if (summed_bytes <= goal) return;

    for (auto& [slot, tenant] : tenants) {
      summed_bytes -= std::min(summed_bytes, tenant->account.bytes());
      dropped_since_release += tenant->account.bytes();
      dropped.push_back(std::move(tenant));
    }
    tenants.clear();

    // A lexeme that is in constant use must not grow for ever, so the oversized go first.
    std::vector<std::pair<u64, decltype(entries)::iterator>> order;
    for (auto at = entries.begin(); at != entries.end(); ++at) {
      const bool oversized = at->second.lexeme->account().bytes() > budget / 4;
      order.emplace_back(oversized ? 0 : at->second.last_used, at);
    }
    std::ranges::sort(order, {}, [](const auto& pair) { return pair.first; });
    for (const auto& [age, at] : order) {
      if (summed_bytes <= goal) break;
      const std::size_t size = at->second.lexeme->account().bytes();
      summed_bytes -= std::min(summed_bytes, size);
      dropped_since_release += size;
      dropped.push_back(std::move(at->second.lexeme));
      entries.erase(at);
    }
  }

  std::shared_ptr<Lexeme> find(u64 hash, const LexemeCode& code, u64 alphabet) {
    for (auto [at, end] = entries.equal_range(hash); at != end; ++at) {
      if (at->second.alphabet != alphabet) continue;
      if (at->second.code != code.words) {
        if (*at->second.code != *code.words) continue;
        // The same grammar is likely to ask next, and is then known without a comparison.
        at->second.code = code.words;
      }
      at->second.last_used = ++clock;
      return at->second.lexeme;
    }
    return nullptr;
  }

  std::mutex mutex;
  std::unordered_multimap<u64, Entry> entries;
  std::unordered_map<const CacheSlot*, std::shared_ptr<Tenant>> tenants;
  u64 clock = 0;
  std::size_t summed_bytes = 0;
  std::size_t charges_at_sum = 0;
  std::size_t dropped_since_release = 0;
};

// Never destroyed: other threads may be using it while the process exits.
Cache& the_cache() {
  static Cache* const cache = new Cache;
  return *cache;
}

}  // namespace

LexemeCode::LexemeCode(std::string_view bytes) {
  std::vector<u32> copy(bytes.size() / sizeof(u32));
  if (!copy.empty()) std::memcpy(copy.data(), bytes.data(), copy.size() * sizeof(u32));
  hash = hash_of(Words(copy));
  words = std::make_shared<const std::vector<u32>>(std::move(copy));
}

std::shared_ptr<Lexeme> find_lexeme(const LexemeCode& code, const Alphabet& alphabet,
                                    const Limits& limits) {
  Cache& cache = the_cache();
  const u64 hash = mix(code.hash, alphabet.id);
  Dropped dropped;
  std::unique_lock lock(cache.mutex);
  cache.trim(static_cast<std::size_t>(limits.cache_bytes), dropped);
  if (cache.dropped_since_release >= kDroppedBytesPerRelease) {
    cache.dropped_since_release = 0;
    lock.unlock();
    dropped.clear();
    release_free_memory();
    lock.lock();
  }
  if (auto known = cache.find(hash, code, alphabet.id)) return known;

  lock.unlock();
  auto lexeme = std::make_shared<Lexeme>(*code.words, alphabet);
  lock.lock();
  if (auto known = cache.find(hash, code, alphabet.id)) return known;
  cache.entries.emplace(hash, Entry{code.words, alphabet.id, lexeme, ++cache.clock});
  return lexeme;
}

CacheSlot::~CacheSlot() { store(nullptr); }

std::shared_ptr<Tenant> CacheSlot::find(const Limits& limits) const {
  Cache& cache = the_cache();
  Dropped dropped;
  const std::lock_guard lock(cache.mutex);
  cache.trim(static_cast<std::size_t>(limits.cache_bytes), dropped);
  const auto found = cache.tenants.find(this);
  return found == cache.tenants.end() ? nullptr : found->second;
}

void CacheSlot::store(std::shared_ptr<Tenant> tenant) const {
  Cache& cache = the_cache();
  const std::lock_guard lock(cache.mutex);
  // The former one leaves in the argument, after the lock.
  const auto entry = cache.tenants.try_emplace(this).first;
  entry->second.swap(tenant);
  if (!entry->second) cache.tenants.erase(entry);
}

std::size_t cache_bytes() {
  const std::lock_guard lock(the_cache().mutex);
  return the_cache().bytes();
}

void clear_cache() {
  const std::lock_guard lock(the_cache().mutex);
  the_cache().tenants.clear();
  the_cache().entries.clear();
  the_cache().summed_bytes = 0;
}

}  // namespace mw
