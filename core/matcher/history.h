// A sequence's text, and a short note of the position after each of its tokens.
//
// A copy costs the same however long the sequence is. The notes lie in a chain of blocks that
// copies share, and whoever adds to a shared block begins a new one. The text is copied when it is
// first wanted.
#pragma once

#include "budget/plan.h"
#include "parser/scanner.h"

namespace mw {

class History {
 public:
  struct Step {
    TokenId token;
    bool finished;
    bool may_skip_space;
    u32 threads_end;  // in its block
    u32 text_size;
    SetId boundary;
    u32 new_string_offset;
    Plan plan;
  };

  // The first step is the start, and has no token.
  std::size_t size() const { return size_; }
  const Step& last() const { return block_->steps[size_ - 1 - block_->steps_before]; }
  // In their order.
  std::vector<const Step*> latest(std::size_t count) const;
  std::size_t bytes_of_threads() const {
    return sizeof(Thread) * (block_->threads_before + last().threads_end);
  }

  // Trials may append to it.
  std::string& text() {
    if (text_.use_count() != 1)
      text_ = text_ ? std::make_shared<std::string>(*text_) : std::make_shared<std::string>();
    return *text_;
  }
  // The same without what they have appended.
  std::string& settled_text() {
    if (text().size() != last().text_size) text_->resize(last().text_size);
    return *text_;
  }

  // The text must end with the token.
  void push(TokenId token, const Position& position, bool finished, Plan plan);
  // Gives the position after the steps that are left.
  void truncate(std::size_t size, Position& position);

 private:
  struct Block {
    ~Block();

    std::shared_ptr<Block> earlier;
    std::size_t steps_before = 0;
    std::size_t threads_before = 0;
    std::vector<Step> steps;
    std::vector<Thread> threads;
  };

  void begin_block();

  std::shared_ptr<Block> block_;
  std::size_t size_ = 0;
  std::shared_ptr<std::string> text_;
};

}  // namespace mw
