// Plans the whole rest of the text: the terminal under way, the rest of its rule, and then the rest
// of each rule that called it. What follows a call is planned once, so a plan costs the same
// however much is left.
//
// Every result depends on its arguments alone, so what is remembered here changes no mask.
#pragma once

#include "budget/drafter.h"

namespace mw {

struct Planned {
  // Ties are broken by the text, never by an id, which depends on what the parser has met before.
  bool operator<(const Planned& other) const {
    return std::tie(tokens, ending.draft.bytes, ending.draft.head) <
           std::tie(other.tokens, other.ending.draft.bytes, other.ending.draft.head);
  }

  Ending ending;
  TokenCount tokens = kImpossible;
};

class Planner {
 public:
  Planner(Scanner& scanner, const Speller& speller, Completer& completer)
      : scanner_(scanner),
        parser_(scanner.parser),
        speller_(speller),
        filler_(speller),
        drafter_(scanner, speller, filler_, completer) {}

  // References last as long as the planner.
  const Planned& from(SetId set);
  // From the end of a terminal that is not a listed key.
  const Planned& after(ExpectId id);
  // Of a thread that has begun. For literals and names, it stops at the first that fits in
  // `enough`.
  const Planned& from(const Thread& thread, TokenCount enough);

  // How to count the rest of a scoped terminal.
  names::Scale scale(ExpectId id, TokenCount limit);

  Filler& filler() { return filler_; }
  std::size_t entries() const { return known_.size() + filler_.entries() + drafter_.entries(); }

 private:
  enum class Question : u32 { kSet, kAfter, kLexeme, kLiteral, kAfterKey, kReturn, kScoped };
  using Key = std::array<u64, 3>;
  // A rule or an object that a set has called.
  using Callee = std::pair<SetId, SymbolId>;

  // A long literal is spelled once.
  struct Spelled {
    Draft draft;
    std::vector<u32> offsets;  // of the middle's tokens, and of the tail
  };

  static Key key_of(Question question, u32 id, u64 first = 0, u64 second = 0) {
    return {pack(static_cast<u32>(question), id), first, second};
  }
  template <class Make>
  const Planned& remember(const Key& key, Make make);
  void keep_better(Planned& best, Ending other) const;

  Ending from(const Item& item);
  const Planned& from_scoped(const Thread& thread, TokenCount enough);
  const Planned& from_literal(const Thread& thread, u32 at);
  const Planned& after_key(ExpectId id, MemberId member);
  Draft rest_of_literal(std::string_view literal, u32 depth);
  const Ending& after_return(Callee callee);
  const Ending* known_return(Callee callee) const;
  void plan_return(Callee callee, std::vector<Callee>& missing);

  Scanner& scanner_;
  Parser& parser_;
  const Speller& speller_;
  Filler filler_;
  Drafter drafter_;
  StableMap<Key, Planned> known_;
  std::unordered_map<const char*, Spelled> long_literals_;
};

}  // namespace mw
