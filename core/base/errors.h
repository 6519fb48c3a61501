// What the core throws. `python/module.cpp` turns each into one of the package's errors.
#pragma once

#include <stdexcept>
#include <string>

#include "base/integers.h"

namespace mw {

struct Misuse : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct LimitExceeded : std::runtime_error {
  LimitExceeded(const char* name, const std::string& cause)
      : std::runtime_error(cause), limit(name) {}
  const char* limit;
};

struct BudgetTooSmall {
  u64 max_tokens;
  u64 needed;
};

// The vocabulary can write no valid text.
struct Unspellable {};

}  // namespace mw
