#include "budget/plan.h"

namespace mw {

// It has tokens, or two plans, or a table.
struct Plan::Node {
  // A plan is as deep as the text is nested, so it is not freed by recursion.
  ~Node() {
    static thread_local std::vector<std::shared_ptr<const Node>>* pending = nullptr;
    if (!first.node_ && !second.node_) return;
    std::vector<std::shared_ptr<const Node>> own;
    const bool is_outermost = !pending;
    if (is_outermost) pending = &own;
    pending->push_back(std::move(first.node_));
    pending->push_back(std::move(second.node_));
    while (!own.empty()) {
      const std::shared_ptr<const Node> last = std::move(own.back());
      own.pop_back();
    }
    if (is_outermost) pending = nullptr;
  }

  std::vector<TokenId> tokens;
  Plan first, second;
  u64 times = 0;
  std::shared_ptr<const std::vector<Plan>> table;
  Bits chosen;
};

Plan::Plan(std::vector<TokenId> tokens) : size_(tokens.size()) {
  if (tokens.empty()) return;
  const auto node = std::make_shared<Node>();
  node->tokens = std::move(tokens);
  node_ = node;
}

Plan::Plan(Plan first, u64 count, Plan second)
    : size_(plus(times(count, first.size_), second.size_)) {
  if (size_ >= kHuge) size_ = kImpossible;
  if (!*this) return;
  const auto node = std::make_shared<Node>();
  node->first = std::move(first);
  node->times = count;
  node->second = std::move(second);
  node_ = node;
}

Plan::Plan(std::shared_ptr<const std::vector<Plan>> table, Bits chosen) : size_(0) {
  for_each_bit(chosen, [&](u32 entry) { size_ = plus(size_, (*table)[entry].size_); });
  if (size_ >= kHuge) size_ = kImpossible;
  const auto node = std::make_shared<Node>();
  node->table = std::move(table);
  node->chosen = std::move(chosen);
  node_ = node;
}

TokenId Plan::front() const {
  TokenCount at = 0;
  for (const Plan* plan = this;;) {
    const Node& node = *plan->node_;
    at += plan->skipped_;
    if (!node.tokens.empty()) return node.tokens[at];
    if (node.table) {
      plan = nullptr;
      for_each_bit(node.chosen, [&](u32 number) {
        const Plan& entry = (*node.table)[number];
        if (!plan && at < entry.size_) plan = &entry;
        if (!plan) at -= entry.size_;
      });
    } else if (const TokenCount repeated = node.times * node.first.size_; at < repeated) {
      at %= node.first.size_;
      plan = &node.first;
    } else {
      at -= repeated;
      plan = &node.second;
    }
  }
}

}  // namespace mw
