// Overwrites the logits that a bitmask forbids. Floats are handled as integers of their width.
#pragma once

#include <span>

#include "base/ids.h"

namespace mw {

struct LogitsRow {
  char* data;
  std::size_t count;
  std::ptrdiff_t stride;  // in bytes
  std::size_t width;      // 2, 4 or 8
};

struct Logits {
  LogitsRow first;
  std::size_t rows;
  std::ptrdiff_t row_stride;  // in bytes
};

// Logits beyond the mask are forbidden. `portable` keeps to plain C++ on any processor.
void apply_mask(const LogitsRow& row, std::span<const u32> mask, u64 forbidden, bool portable);

}  // namespace mw
