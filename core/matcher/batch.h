// Fills many rows, on several threads if asked. Masks differ a thousandfold in cost, so each thread
// takes the next row as it becomes free.
#pragma once

#include "matcher/matcher.h"

namespace mw {

struct RowJob {
  Matcher* matcher;  // null allows every token
  std::span<u32> row;
};

// A matcher that fails leaves its row empty. The others are still filled, and then the first
// failure is thrown.
void fill_rows(std::span<const RowJob> jobs, std::size_t threads);

}  // namespace mw
