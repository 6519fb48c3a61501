// The process-wide cache of lexemes, with their automata and masks.
//
// Whole lexemes are dropped, least recently used first, once the cache is over its budget. A
// matcher keeps those that it has used until it ends, so dropping one never disturbs it. Grammars
// keep none, so that a stored constraint holds no cache memory.
//
// What the matchers of one grammar share lives here too, under the same budget. It keeps lexemes
// alive, so all of it is dropped before any lexeme is.
#pragma once

#include "lexeme/lexeme.h"

namespace mw {

struct LexemeCode {
  explicit LexemeCode(std::string_view bytes = {});

  // Shared, since a quote's code is as long as its source.
  std::shared_ptr<const std::vector<u32>> words;
  u64 hash;
};

std::shared_ptr<Lexeme> find_lexeme(const LexemeCode& code, const Alphabet& alphabet,
                                    const Limits& limits);

struct Tenant {
  virtual ~Tenant() = default;

  Account account;
};

// A place in the cache for one tenant, which is emptied when the slot is destroyed.
class CacheSlot {
 public:
  CacheSlot() = default;
  CacheSlot(const CacheSlot&) = delete;
  ~CacheSlot();

  // Null if it is empty.
  std::shared_ptr<Tenant> find(const Limits& limits) const;
  void store(std::shared_ptr<Tenant> tenant) const;
};

std::size_t cache_bytes();
void clear_cache();

}  // namespace mw
