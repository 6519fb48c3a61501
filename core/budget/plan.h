// A list of real tokens. It is a tree that shares its parts with other plans, so a plan of any
// length is made, counted and copied at once. Only the tokens that are asked for are looked up.
#pragma once

#include <memory>
#include <vector>

#include "base/bits.h"
#include "base/cost.h"

namespace mw {

// Summed like a cost, and kImpossible where there is no plan.
using TokenCount = u64;

class Plan {
 public:
  // No plan, which is not the same as an empty one.
  Plan() = default;
  explicit Plan(std::vector<TokenId> tokens);
  // `first` so many times, and then `second`.
  Plan(Plan first, u64 times, Plan second);
  // The chosen entries of a table, in its order. Those must not change afterwards.
  Plan(std::shared_ptr<const std::vector<Plan>> table, Bits chosen);

  static Plan empty() { return Plan(nullptr, 0); }

  explicit operator bool() const { return size_ != kImpossible; }
  TokenCount size() const { return size_; }
  // These need so many tokens.
  TokenId front() const;
  Plan without_first(TokenCount count = 1) const {
    Plan rest = *this;
    rest.skipped_ += count;
    rest.size_ -= count;
    return rest;
  }

 private:
  struct Node;

  Plan(std::nullptr_t, TokenCount size) : size_(size) {}

  std::shared_ptr<const Node> node_;
  TokenCount skipped_ = 0;
  TokenCount size_ = kImpossible;
};

inline Plan operator+(const Plan& first, const Plan& second) {
  return first.size() == 0 ? second : second.size() == 0 ? first : Plan(first, 1, second);
}

}  // namespace mw
