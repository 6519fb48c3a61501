// A JSON object is one rule, whose progress is the set of keys seen and their count. That serves
// both key orders, required keys, dependencies and bounds on the count, where a plain grammar would
// need a rule for every subset.
//
// A key is offered only if the object can still be closed after it. Where conditions tie the keys
// (grammar/conditions.h), the same goes for each case of a key's value.
#pragma once

#include "base/bits.h"
#include "grammar/conditions.h"
#include "grammar/literals.h"
#include "lexeme/machine.h"

namespace mw {

// A member is a listed key's index, or the number of listed keys plus a class's index. The
// cases of an object with conditions are numbered on from there.
using MemberId = u32;

struct KeyClass {
  SymbolId key;
  SymbolId value;
  bool needed;
  u64 capacity = 0;  // its keys that are not listed, up to a cap
  Cost detour = 0;
};

struct Progress {
  u32 count;
  u32 unlisted;
  u32 in_the_way;   // how many detours the unlisted keys can force on a new one
  const u32* seen;  // a bit for each listed key and needed class, and for each case ruled out
};

// What may come next.
struct Choices {
  bool can_close;
  bool can_go_on;
};

// Upper bounds on what the members that must still come take, each with its comma.
struct Remainder {
  Cost to_close;
  Cost with_member;  // if at least one more must come
  MemberId best;     // the member that achieves that
  bool best_is_owed;
  // Under conditions: what any listed key adds to `to_close` at most, and what an unlisted one
  // adds beyond its own cost by taking up room.
  Cost listed_surcharge = 0;
  Cost unlisted_surcharge = 0;
};

class ObjectShape {
 public:
  ObjectShape(Symbols symbols, CodeReader numbers, Literals listed, u32 listed_count);

  // Prices the members from the symbols' costs, and gives the object's own cost.
  Cost evaluate(std::span<const Cost> costs);

  u32 listed_count() const { return size32(values_); }
  u32 words() const { return size32(required_); }
  u32 min_count() const { return min_count_; }
  SymbolId value(MemberId member) const {
    return member < listed_count() ? values_[member]
           : member < first_case() ? classes[member - listed_count()].value
                                   : conditions_.value(member - first_case());
  }
  std::vector<SymbolId> required_values() const;
  // Counts that no bound tells apart are one, but zero stays apart.
  u32 one_more(u32 count) const {
    return max_count_ == kUnbounded ? std::min(count + 1, std::max(min_count_, 1u)) : count + 1;
  }

  // Sets a bit in `allowed` for each member that may come next.
  Choices choose(const Progress& progress, u32* allowed) const;
  // Sets the bits of the members that must still come, and counts them.
  u32 find_owed(const Progress& progress, u32* owed) const;
  Remainder remainder(const Progress& progress, const u32* allowed) const;
  // With its comma, the keys that it needs, and detours round the keys that it must not be.
  Cost member_cost(MemberId member, u32 in_the_way) const;
  Cost dearest_listed() const { return dearest_listed_; }
  // What the members that another text of the object needs can add, values aside.
  Cost dearest_change() const;
  u64 dependency_count() const { return dependency_count_; }

  // If so, a listed key's value is one of its cases, and only `choose` knows what is owed.
  bool has_conditions() const { return !conditions_.empty(); }
  bool has_cases(MemberId member) const { return has_conditions() && member < listed_count(); }
  std::pair<MemberId, MemberId> cases_of(MemberId key) const {
    const auto [begin, end] = conditions_.cases_of(key);
    return {first_case() + begin, first_case() + end};
  }
  MemberId key_of_case(MemberId member) const { return conditions_.key(member - first_case()); }
  // `Remainder::to_close` after each case of the key that has just come.
  std::vector<Cost> remainders_by_case(const Progress& progress, MemberId key) const;

  SymbolId open, colon, comma, close, close_empty, first;
  Literals keys;
  std::vector<KeyClass> classes;

 private:
  struct Dependency {
    u32 key;
    std::vector<u32> needs;  // directly or not
  };

  // So many members that need not come can be had at this price each.
  struct Offer {
    Cost price;
    MemberId member;
    u64 amount;

    auto operator<=>(const Offer&) const = default;
  };

  struct Outlook;

  MemberId first_case() const { return listed_count() + size32(classes); }
  Outlook survey(const Progress& progress) const;
  Cost cheapest_case(const Outlook& outlook, MemberId key) const;
  Choices choose_by_conditions(const Progress& progress, u32* allowed) const;
  Remainder remainder_by_conditions(const Progress& progress, const u32* allowed) const;

  // Clears the members that must wait for a required key, and tells whether any is left.
  bool keep_order(const Progress& progress, u32* allowed) const;
  std::vector<Offer> class_offers(u32 used, u32 in_the_way) const;
  // Of so many members, from offers that are sorted. kImpossible if there are too few.
  static Cost cheapest_of(std::span<const Offer> offers, u64 count);
  void close_dependencies(CodeReader& pairs);

  std::vector<SymbolId> values_;
  Bits required_;
  Conditions conditions_;
  std::vector<Dependency> dependencies_;
  u64 dependency_count_ = 0;  // pairs, indirect ones included
  u32 stated_min_, stated_max_;
  bool ordered_;

  u32 min_count_ = 0;
  u32 max_count_ = 0;
  Bits usable_;
  std::vector<Cost> own_costs_;
  std::vector<Cost> full_costs_;
  Cost dearest_listed_ = 0;
  u64 capacity_ = 0;
};

}  // namespace mw
