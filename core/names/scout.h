// Says whether the finisher would get to the end from a point, mostly without having it go there.
//
// A mask asks that of thousands of points, which differ in two ways that seldom matter. Some have a
// bracket or a call to close first. The finisher does that without the ledger, so it is worked out
// once for all ledgers, as a *shortcut*. Others owe the same debts under other names. Writing out a
// record pays any name alike, so those are blurred. If that finds no way, the finisher is asked
// about the point itself.
#pragma once

#include "names/finisher.h"

namespace mw::names {

class Scout {
 public:
  struct Report {
    Cost cost = kImpossible;  // no less than the way's bytes
    u32 echoes = 0;           // how often the way has a one-byte blurred name of the point
  };

  explicit Scout(Finisher& finisher)
      : finisher_(finisher), runner_(finisher.runner), ledger_(runner_.ledger) {}

  Report report(const Config& config);
  // By the policy that writes records out.
  Report report_of_written(const Config& config);
  // Where the shortcut from a point with no scope ends. The report of such a point ends there too.
  Config anchor(const Config& config);
  Cost cost(const Config& config) { return report(config).cost; }
  bool can_finish(const Config& config) { return cost(config) != kImpossible; }

  // The same debts under stand-ins, whose lengths are multiples of `step` or else 1. Those names
  // stay that are kept, or that the language, an outer scope or a made-up name could tell apart.
  Config blurred(Config config, u32 step, const std::function<bool(Name)>& is_kept);
  // Goes up whenever an answer is used that might differ with the debts blurred.
  u64 name_uses = 0;

  std::size_t bytes() const { return shortcuts_.bytes() + reports_.bytes(); }

 private:
  // Where the finisher first needs the ledger.
  struct Shortcut {
    Config from(const Config& config) const {
      Config later{state, stack, config.scope, bits, config.qualifier, config.name};
      if (forgets) later.qualifier = later.name = kNoName;
      return later;
    }

    u32 state = kNone;  // kNone if no word can come
    u32 stack = 0, bits = 0;
    u32 cost = 0;
    bool forgets = false;
  };

  Shortcut shortcut(const Config& config, u32 depth);
  Shortcut try_moves(const Config& config, u32 depth);

  Finisher& finisher_;
  Runner& runner_;
  Ledger& ledger_;
  FlatMap<std::array<u64, 2>, Shortcut> shortcuts_;
  FlatMap<std::array<u64, 3>, Report> reports_;
  std::vector<std::pair<Name, Name>> hidden_;  // the latest names blurred, with their stand-ins
};

}  // namespace mw::names
