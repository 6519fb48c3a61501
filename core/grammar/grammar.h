// A program of the intermediate form, analysed for one alphabet. It never changes afterwards.
//
// Each symbol gets a cost: an upper bound on the bytes of its shortest text. One fixed point gives
// three things: what matches nothing (and is left out, so that every state can be completed), what
// matches the empty text, and the prices that budgets start from.
#pragma once

#include "grammar/object.h"
#include "grammar/rule.h"
#include "names/scoped.h"

namespace mw {

// As in `ir/program.py`.
enum class Kind : u32 { kLexeme, kLiterals, kTokens, kScoped, kRule, kObject, kEnd };

// kNone among the symbols stands for the empty text.
struct Record {
  Kind kind;
  Words symbols;
  Words numbers;
  std::span<const std::string_view> texts;
};

struct LexemeUse {
  LexemeCode code;
  u32 least;
  u32 most;
  u32 max_tokens;
  Sequel sequel{};
};

struct TokenSet {
  bool contains(TokenId token, const Vocabulary& vocabulary) const {
    const bool is_listed = std::ranges::binary_search(listed, token);
    return excludes ? !is_listed && !vocabulary.bytes(token).empty() : is_listed;
  }

  bool excludes;
  std::vector<TokenId> listed;  // sorted
  TokenId example = kNoToken;
};

struct Analysis;

class Grammar {
 public:
  // With no vocabulary, every character can be written, and a token is a mark of a capture.
  Grammar(std::span<const Record> records, SymbolId start, const Limits& limits,
          const Vocabulary* vocabulary);

  const Limits& limits() const { return limits_; }
  u32 symbol_count() const { return size32(symbols_); }
  u32 lexeme_count() const { return size32(lexemes_); }
  SymbolId start() const { return start_; }
  SymbolId epsilon() const { return SymbolId{symbol_count() - 2}; }
  // A rule that holds the start symbol and nothing else.
  SymbolId root() const { return SymbolId{symbol_count() - 1}; }

  Kind kind(SymbolId symbol) const { return symbols_[symbol].kind; }
  u32 index(SymbolId symbol) const { return symbols_[symbol].index; }
  // Of a terminal, or of an object's keys.
  ByteSketch first_bytes(SymbolId symbol) const { return symbols_[symbol].first_bytes; }
  Cost cost(SymbolId symbol) const { return costs_[symbol]; }
  bool is_nullable(SymbolId symbol) const { return costs_[symbol] == 0; }
  bool is_productive(SymbolId symbol) const { return costs_[symbol] != kImpossible; }
  // Whether the alphabet may have left a distinct array with fewer values than it needs.
  bool may_lack_items() const { return may_lack_items_; }
  bool has_conditions() const { return has_conditions_; }
  bool has_token_caps() const { return has_token_caps_; }
  bool has_token_sets() const { return !token_sets_.empty(); }
  // Whether it has rules of its own, and they remember nothing but their counts.
  bool has_plain_rules() const;
  // What its matchers share.
  const CacheSlot& cache_slot() const { return cache_slot_; }

  const LexemeUse& lexeme(SymbolId symbol) const { return lexemes_[index(symbol)]; }
  const Literals& literals(SymbolId symbol) const { return literals_[index(symbol)]; }
  const TokenSet& token_set(SymbolId symbol) const { return token_sets_[index(symbol)]; }
  const names::Language& language(SymbolId symbol) const { return *languages_[index(symbol)]; }
  const Rule& rule(SymbolId symbol) const { return rules_[index(symbol)]; }
  const ObjectShape& object(SymbolId symbol) const { return objects_[index(symbol)]; }

 private:
  struct Symbol {
    Kind kind;
    u32 index;
    ByteSketch first_bytes = 0;
  };

  void add(const Record& record, Analysis& analysis);
  void add_object(const Record& record, Symbols symbols, Analysis& analysis);
  void count_keys(ObjectShape& object, const Analysis& analysis) const;
  void find_costs(const Analysis& analysis);
  void find_sequels(const Analysis& analysis);

  Limits limits_;
  SymbolId start_;
  bool has_token_caps_ = false;
  bool has_conditions_ = false;
  bool may_lack_items_ = false;
  std::vector<Symbol> symbols_;
  std::vector<Cost> costs_;
  std::vector<LexemeUse> lexemes_;
  std::vector<Literals> literals_;
  std::vector<TokenSet> token_sets_;
  std::vector<std::shared_ptr<const names::Language>> languages_;
  std::vector<Rule> rules_;
  std::vector<ObjectShape> objects_;
  CacheSlot cache_slot_;
};

}  // namespace mw
