// Conditions that tie an object's listed keys together, as a circuit of "and" and "or".
//
// A leaf says that a key is absent, or that it has a value of one symbol: one of the key's cases.
// The two sides of an "and" speak of different keys, and those of an "or" of the same keys. So
// independent conditions stand side by side, and no search is needed: one pass up the circuit gives
// the cheapest way to satisfy it, and one pass down gives that for every leaf at once.
//
// Where the number of keys is bounded, each gate has a cost for each number of keys that it adds.
#pragma once

#include "base/bits.h"
#include "base/cost.h"
#include "lexeme/machine.h"

namespace mw {

class Conditions {
 public:
  // As in `ir/nodes.py`.
  enum class Operation : u32 { kLacks, kHas, kBoth, kEither };

  // What is known of an object under way. Case `c` is bit and price number `first_case + c`.
  struct Question {
    const u32* seen;  // the keys that have come, and the cases that their values are not
    const u32* required;
    std::span<const Cost> prices;
    u32 first_case;
    // What closing takes besides, after 0, 1, 2... more listed keys.
    std::span<const Cost> endings;
    bool last_ending_repeats;  // if not, more keys than that cannot come
  };

  struct Answer {
    std::vector<Cost> by_count;  // of the keys still to come, for each of the endings
    std::vector<Cost> by_case;   // to close, if the case holds
    Bits may_lack;               // the keys without which the object can close
  };

  Conditions() = default;
  // Reads nothing but a count if there are no conditions. `values` has one symbol for each case.
  Conditions(Symbols values, CodeReader& numbers, u32 key_count);

  bool empty() const { return gates_.empty(); }
  u32 case_count() const { return size32(cases_); }
  u32 key(u32 one_case) const { return cases_[one_case].key; }
  SymbolId value(u32 one_case) const { return cases_[one_case].value; }
  // A key's cases have consecutive numbers.
  std::pair<u32, u32> cases_of(u32 key) const { return {first_cases_[key], first_cases_[key + 1]}; }

  Answer answer(const Question& question) const;

 private:
  // A leaf has its key, and then its case. Other gates have two earlier ones.
  struct Gate {
    Operation operation;
    u32 first, second;
  };

  struct Case {
    u32 key;
    SymbolId value;
  };

  template <class Width>
  Answer answer(const Question& question, Width width) const;

  std::vector<Gate> gates_;  // the last is the whole
  std::vector<Case> cases_;
  std::vector<u32> first_cases_;
};

}  // namespace mw
