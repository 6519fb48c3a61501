// The process-wide cache of lexemes, with their automata and masks.
//
// Whole lexemes are dropped, least recently used first, once the cache is over its budget. A
// matcher keeps those that it has used until it ends, so dropping one never disturbs it. Grammars
// keep none, so that a stored constraint holds no cache memory.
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
std::size_t cache_bytes();
void clear_cache();

}  // namespace mw
