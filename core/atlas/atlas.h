// What each stretch of a grammar does to the tokens, for all of its matchers to share.
//
// A rule's tokens depend on where in the trie it begins, and not on who called it. So the answer
// for "this symbol, from this place" is kept as a leg: the tokens that end inside, and the outlet
// at which the rest of a token passes to the caller. A position's mask is then a few legs, one for
// each level of the stack that a token can get to (climb.h). No parser set is made for a token that
// is merely tried, and "an expression, after a space" is worked out once for the whole grammar.
//
// It serves grammars with plain rules. What a frame remembers would make every leg a new one.
#pragma once

#include <mutex>

#include "atlas/first_bytes.h"
#include "atlas/hauls.h"
#include "atlas/outlets.h"
#include "parser/scanner.h"

namespace mw {

struct Leg {
  HaulId haul = kNoHaul;
  OutletId outlet = kNoOutlet;  // after at least one byte
  bool may_be_empty = false;
  Cost dearest = 0;  // to finish the stretch after any of the haul's tokens
};

class Atlas final : public Tenant {
 public:
  Atlas(const Grammar& grammar, const Vocabulary& vocabulary);

  // The grammar's present one, or a new one if that has outgrown its share of the cache.
  static std::shared_ptr<Atlas> of(const Grammar& grammar, const Vocabulary& vocabulary);
  bool is_full() const { return account.bytes() > most_bytes_; }

  // All else needs this lock. The scanner lends its lexemes.
  std::mutex mutex;

  // The rest of the item's rule, from each of the places.
  Leg from(const Item& item, OutletId places, Scanner& scanner);
  // Lists the tokens that follow the literals from the place, and the places where one ends.
  void follow(const Literals& literals, LiteralCursor cursor, Place place,
              std::vector<TokenId>& tokens, std::vector<u32>& ends);
  // Keeps a lexeme alive for the sake of its places and reaches.
  void keep(const std::shared_ptr<Lexeme>& lexeme);
  // Charges the account for what the tables have grown by.
  void settle_account();
  // Frees what a leg that was given up has left behind.
  void drop_jobs() {
    jobs_ = std::vector<Job>();
    visited_ = {};
  }

  Outlets outlets;
  Hauls hauls;

 private:
  // A rule under way in a job, at a place.
  struct Step {
    u32 call;
    u32 state;
    u32 count;
    PlaceId place;
    bool has_moved;
    u32 previous_frontier = kNone;  // the last such step in this state
  };

  // A job's own rule is its first call. The others are rules that call each other before any text
  // (left recursion), which cannot wait for one another's legs.
  struct Call {
    SymbolId rule;
    u32 serial;
    Cost beyond;  // from its end to that of the job's rule
    std::vector<Step> returns;
    std::vector<u32> ends;
  };

  // Works out one leg. Jobs wait for each other on a stack, since grammars may be deep.
  struct Job {
    PlaceId home;  // for a whole rule from one place, and otherwise kNoPlace
    std::vector<Call> calls;
    std::vector<Step> steps;
    u32 next_step, next_edge;
    std::vector<u32> parts;
    Leg leg;
  };

  const Leg& terminal(SymbolId symbol, PlaceId place, Scanner& scanner);
  Job& begin_job(SymbolId rule, PlaceId home);
  void begin_rule(SymbolId rule, PlaceId home);
  bool work_on(Job& job, Scanner& scanner);
  void call_inline(Job& job, SymbolId callee, Step next);
  void add_step(Job& job, Step step);
  bool is_covered(Job& job, Step& step);
  void end_call(Job& job, const Step& step);
  u32 blurred(const Rule& rule, u32 count) const;

  const Grammar& grammar_;
  const Vocabulary& vocabulary_;
  u64 vocabulary_id_;
  std::size_t most_bytes_;
  std::size_t charged_bytes_ = 0;
  FlatMap<u64, std::shared_ptr<Lexeme>> lexemes_;
  FirstBytes first_bytes_;
  std::vector<bool> is_left_recursive_;
  FlatMap<u64, Leg> of_symbols_;
  FlatMap<std::array<u64, 2>, Leg> of_items_;

  std::vector<Job> jobs_;  // those past `depth_` are kept for their memory
  u32 depth_ = 0;
  u32 serial_ = 0;
  std::vector<u32> latest_depth_;  // of each rule's job
  FlatMap<std::array<u64, 2>, u32> visited_;
  std::vector<TokenId> tokens_;
  std::vector<u32> ends_;
};

}  // namespace mw
