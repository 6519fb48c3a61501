// Integer names, errors, and the meter that bounds the work of one call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace mw {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;

using TokenId = u32;
using NodeId = u32;
using ClassId = u32;
using SymbolId = u32;

inline constexpr u32 kNone = 0xFFFF'FFFF;
inline constexpr u32 kUnbounded = 0xFFFF'FFFF;

template <class Container>
u32 size32(const Container& container) {
  return static_cast<u32>(container.size());
}

// An upper bound on bytes. Sums stop at kHuge, so only what cannot be done costs kImpossible.
using Cost = u64;
inline constexpr Cost kHuge = Cost{1} << 60;
inline constexpr Cost kImpossible = Cost{1} << 62;

inline Cost plus(Cost a, Cost b) {
  const Cost sum = a + b;
  return sum >= kImpossible ? kImpossible : sum > kHuge ? kHuge : sum;
}

template <class... More>
Cost plus(Cost a, Cost b, Cost c, More... more) {
  return plus(plus(a, b), c, more...);
}

inline Cost times(u64 count, Cost each) {
  if (count == 0) return 0;
  if (each >= kImpossible) return kImpossible;
  if (((count | each) >> 30) == 0) return count * each;
  return each > kHuge / count ? kHuge : count * each;
}

inline u64 mix(u64 seed, u64 value) {
  const u64 product = (seed ^ value) * 0x9E37'79B9'7F4A'7C15;
  return product ^ (product >> 29);
}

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

struct Limits {
  i64 automaton_states;
  i64 compile_work;
  i64 mask_work;
  i64 cache_bytes;
};

// Counts what the calling thread does while it lives. Code that spends must leave shared structures
// whole if the charge throws.
class Meter {
 public:
  Meter(const char* limit, i64 steps, i64& states)
      : limit_(limit), steps_(steps), states_(states), outer_(current_) {
    current_ = this;
  }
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
