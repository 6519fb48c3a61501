// A list of real tokens that finishes a text. Plans share their tails, and are cheap to copy.
#pragma once

#include <memory>
#include <vector>

#include "base/cost.h"
#include "base/ids.h"

namespace mw {

// Summed like a cost, and kImpossible where there is no plan.
using TokenCount = u64;

class Plan {
 public:
  // No plan, which is not the same as an empty one.
  Plan() = default;
  explicit Plan(std::vector<TokenId> tokens) : Plan(std::move(tokens), Plan()) {}
  inline Plan(std::vector<TokenId> head, const Plan& tail);

  explicit operator bool() const { return piece_ != nullptr; }
  TokenCount size() const { return size_; }
  // These two need a plan that is not empty.
  inline TokenId front() const;
  inline Plan rest() const;

 private:
  // Freeing a chain of pieces recurses, so longer chains are copied into one.
  static constexpr u32 kMostPieces = 200;

  struct Piece;

  std::shared_ptr<const Piece> piece_;
  std::size_t taken_ = 0;
  TokenCount size_ = kImpossible;
};

struct Plan::Piece {
  std::vector<TokenId> head;
  Plan tail;  // only after a head that is not empty
  u32 depth;
};

Plan::Plan(std::vector<TokenId> head, const Plan& tail)
    : size_(head.size() + (tail ? tail.size_ : 0)) {
  const bool shares = tail && tail.size_ > 0 && !head.empty() && tail.piece_->depth < kMostPieces;
  for (Plan rest = tail; !shares && rest && rest.size_ > 0; rest = rest.rest())
    head.push_back(rest.front());
  piece_ = std::make_shared<const Piece>(
      Piece{std::move(head), shares ? tail : Plan(), shares ? tail.piece_->depth + 1 : 0});
}

TokenId Plan::front() const { return piece_->head[taken_]; }

Plan Plan::rest() const {
  if (taken_ + 1 == piece_->head.size() && piece_->tail) return piece_->tail;
  Plan plan = *this;
  ++plan.taken_;
  --plan.size_;
  return plan;
}

}  // namespace mw
