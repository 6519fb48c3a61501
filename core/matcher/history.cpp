#include "matcher/history.h"

namespace mw {

// A sequence that forks at each token has as many blocks, so they are not freed by recursion.
History::Block::~Block() {
  for (auto block = std::move(earlier); block.use_count() == 1;) block = std::move(block->earlier);
}

std::vector<const History::Step*> History::latest(std::size_t count) const {
  std::vector<const Step*> steps(count);
  const Block* block = block_.get();
  for (std::size_t at = size_; count > 0;
       steps[--count] = &block->steps[at - block->steps_before]) {
    if (--at < block->steps_before) block = block->earlier.get();
  }
  return steps;
}

void History::begin_block() {
  constexpr std::size_t kFirstSteps = 64;
  auto block = std::make_shared<Block>();
  if (block_) {
    block->steps_before = size_;
    block->threads_before = block_->threads_before + last().threads_end;
  } else {
    block->steps.reserve(kFirstSteps);
    block->threads.reserve(kFirstSteps);
  }
  block->earlier = std::exchange(block_, block);
}

void History::push(TokenId token, const Position& position, bool finished, Plan plan) {
  if (block_.use_count() != 1) {
    begin_block();
  } else if (block_->steps_before + block_->steps.size() > size_) {
    block_->threads.resize(last().threads_end);
    block_->steps.resize(size_ - block_->steps_before);
  }
  std::vector<Thread>& threads = block_->threads;
  for (const Thread& thread : position.threads) threads.push_back(thread);
  block_->steps.push_back({token, finished, position.may_skip_space, size32(threads),
                           size32(text()), position.boundary, position.new_string_offset,
                           std::move(plan)});
  ++size_;
}

void History::truncate(std::size_t size, Position& position) {
  size_ = size;
  while (size <= block_->steps_before) block_ = block_->earlier;
  const Step& step = last();
  const u32 begin = &step == block_->steps.data() ? 0 : (&step)[-1].threads_end;
  position.threads.assign(block_->threads.begin() + begin,
                          block_->threads.begin() + step.threads_end);
  position.boundary = step.boundary;
  position.new_string_offset = step.new_string_offset;
  position.may_skip_space = step.may_skip_space;
}

}  // namespace mw
