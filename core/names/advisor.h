// Tells the finisher which names to write, so that debts are paid.
//
// Debts are paid a record at a time: first those of one qualifier, and last the bare ones. Advice
// depends on the ledger alone, and never on the ids of names.
#pragma once

#include "names/runner.h"

namespace mw::names {

enum class Policy : u32 {
  kWritten,  // pays with records that it writes out, which nearly always works
  kLoaded    // first looks for a record that is there already, which is shorter
};

class Advisor {
 public:
  explicit Advisor(Runner& runner)
      : runner_(runner), ledger_(runner.ledger), lexicon_(runner.ledger.lexicon) {}

  bool holds(Hint hint, const Config& config);
  // A name with which the move can be made, or kNoName.
  Name advise(const Move& move, const Config& config, Policy policy);

  std::size_t bytes() const { return wants_.bytes(); }

 private:
  // What a scope's next binding should bring.
  struct Want {
    bool is_owed = false;
    Name qualifier = kNoName;
    u32 fields = 0;
    u32 width = 0;  // if not 0
  };

  Want want(u32 scope);
  // The scope that this one's exports will be bound in, or kNone; and what that one wants.
  u32 fed(const Scope& scope);
  Want want_of_fed(const Scope& scope);
  bool is_beside_implicit(const Scope& scope);
  Name missing_field(const Scope& scope);
  Name owed_qualifier(const Config& config);
  Name made_up(u32 scope);
  Name record_to_load(const Move& move, const Config& config);
  Name field_to_use(const Move& move, const Config& config, Policy policy);
  Name field_to_merge(const Move& move, const Config& config);
  bool works(const Move& move, Config config, Name name) {
    return name != kNoName && !lexicon_[name].spelled.empty() && runner_.make(move, config, name);
  }

  Runner& runner_;
  Ledger& ledger_;
  Lexicon& lexicon_;
  FlatMap<u64, Want> wants_;
};

}  // namespace mw::names
