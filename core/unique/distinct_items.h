// What a grammar knows of an array whose items must differ.
#pragma once

#include <algorithm>

#include "base/cost.h"

namespace mw {

// The items that an array has so far.
struct Earlier {
  u32 count = 0;
  u32 longest = 0;  // in bytes, of those whose text is known
  u32 unknown = 0;  // how many others there are
};

struct DistinctItems {
  // What it adds at most to make `more` items differ from the earlier ones and from each other.
  // They are `owed` if the array's minimum asks for all of them.
  //
  // Each other item can force one detour. But a text that is still like a known item is no longer
  // than that is, so together those force only one. The longest counts twice, for the text before
  // the detour and for the text after it.
  Cost detours(Earlier earlier, u64 more, bool owed = false) const {
    if (earlier.count + more < 2) return 0;
    const Cost past_each = times(earlier.count + more, detour);
    const Cost past_longest =
        plus(2 * Cost{earlier.longest}, times(earlier.unknown + more, detour));
    return times(more, std::min({past_each, past_longest, owed ? owed_detour : kImpossible}));
  }

  u32 capacity;                 // this many different items are known to fit
  bool holds_distinct = false;  // an item may hold another distinct array
  Cost detour = 0;
  // What being new adds at most to one of the items that the minimum asks for, before it has begun.
  Cost owed_detour = kImpossible;
};

}  // namespace mw
