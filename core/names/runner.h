// Makes one move. A call pushes a frame, and equal stacks have one id.
#pragma once

#include "names/ledger.h"

namespace mw::names {

// Moves that read nothing may follow each other no more often than this.
inline constexpr u32 kMostSilentMoves = 800;

class Runner {
 public:
  explicit Runner(Ledger& books) : ledger(books), language(books.language) {}

  Config start() const { return {}; }
  static bool ends_text(const Move& move, const Config& config) {
    return move.op == Op::kReturn && config.stack == kNone;
  }

  // With the name that the move has read, if it reads one. After false, `config` is spoilt.
  bool make(const Move& move, Config& config, Name name = kNoName) {
    Meter::spend(1);
    config.state = move.target;
    switch (move.op) {
      case Op::kWords:
      case Op::kPattern:
      case Op::kValue:
        return true;
      case Op::kCall:
        config.stack = frames_.intern(
            {config.stack, move.target, config.bits & kCallBits, depth(config) + move.second});
        config.state = move.first;
        return true;
      case Op::kReturn: {
        const Frame frame = frames_[config.stack];
        config.stack = frame.below;
        config.state = frame.state;
        config.bits = (config.bits & ~kCallBits) | frame.bits;
        return true;
      }
      case Op::kSet:
        config.bits = (config.bits & ~move.first) | move.second;
        return true;
      case Op::kTest:
        return (config.bits & move.first) == move.second;
      case Op::kRoom:
        return depth(config) <= move.first;
      case Op::kSpend: {
        const u64 spent = config.spent + u64{move.first} * ledger.scopes[config.scope].depth;
        config.spent = static_cast<u32>(spent);
        return spent <= move.second;
      }
      case Op::kHint:
      case Op::kCut:
        return false;
      default:
        return ledger.apply(move, config, name);
    }
  }

  std::size_t bytes() const { return frames_.bytes(); }

  Ledger& ledger;
  const Language& language;

 private:
  struct Frame {
    u32 below, state, bits, depth;
  };

  u32 depth(const Config& config) const {
    return config.stack == kNone ? 0 : frames_[config.stack].depth;
  }

  Pool<Frame> frames_;
};

}  // namespace mw::names
