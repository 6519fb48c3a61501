// Where a value must differ from others, its shortest text may be taken. So its cost includes, for
// each of the others, a detour: the most that it takes to turn away from one text and finish
// another. The bounds must hold for the texts that search/search.h finds, which are not always the
// shortest.
#pragma once

#include "grammar/analysis.h"

namespace mw {

// Fills in `rule.distinct`, from the costs that the grammar has without detours.
void find_detours(Rule& rule, const Grammar& grammar, const Analysis& analysis);

}  // namespace mw
