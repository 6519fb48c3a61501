// Bounds the work of one call.
#pragma once

#include <algorithm>

#include "base/errors.h"

namespace mw {

struct Limits {
  i64 automaton_states;
  i64 compile_work;
  i64 mask_work;
  i64 cache_bytes;
  i64 matcher_bytes;
};

// Counts what the calling thread does while it lives. Code that spends must leave shared structures
// whole if the charge throws.
class Meter {
 public:
  Meter(const char* limit, i64 steps, i64& states)
      : limit_(limit), steps_(steps), states_(states), outer_(current_) {
    current_ = this;
  }
  // For a try that may be given up. The enclosing meter pays for its states, and not for its steps.
  Meter(const char* limit, i64 steps) : Meter(limit, steps, current_->states_) {}
  ~Meter() { current_ = outer_; }
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;

  static void spend(u64 steps) {
    Meter& meter = *current_;
    if ((meter.steps_ -= static_cast<i64>(steps)) < 0) {
      throw LimitExceeded(meter.limit_, "the constraint takes too much work");
    }
  }

  static void refill(i64 steps, i64 most) {
    current_->steps_ = std::min(current_->steps_ + steps, most);
  }

  static void spend_states(u64 states) {
    if ((current_->states_ -= static_cast<i64>(states)) < 0) {
      throw LimitExceeded("automaton_states", "a pattern needs too many automaton states");
    }
    spend(8 * states);
  }

 private:
  static inline thread_local Meter* current_ = nullptr;
  const char* limit_;
  i64 steps_;
  i64& states_;
  Meter* outer_;
};

}  // namespace mw
