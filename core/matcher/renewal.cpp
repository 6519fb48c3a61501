// Frees the sets that masks made and the text never reached.
//
// A walk tries every token, so under a programming language it makes a hundred sets for each that
// is used. Ids of sets are held all over a workspace, so none is dropped by itself. Instead the
// matcher reads its tokens again into a new workspace. Its forks follow when they next fill a mask.
#include "matcher/matcher.h"

namespace mw {

void Matcher::renew() {
  Workspace& old = *shared_;
  const Limits& limits = old.grammar->limits();
  std::shared_ptr<Workspace> next = old.successor.lock();
  History history;
  Position position;
  try {
    if (!next) {
      const Meter meter("compile_work", limits.compile_work, old.states_left);
      next =
          std::make_shared<Workspace>(old.grammar, old.vocabulary, old.stop_tokens, old.max_tokens);
      next->states_left = old.states_left;
    }
    position.boundary = next->scanner.parser.start();
    for (const History::Step* step : history_.latest(history_.size())) {
      const Meter meter("mask_work", limits.mask_work, next->states_left);
      if (step->token != kNoToken &&
          (!is_stop(step->token) || !next->scanner.is_complete(position)))
        next->scanner.advance_token(position, history.text(), step->token, true);
      position.may_skip_space = step->may_skip_space;
      position.new_string_offset = step->new_string_offset;
      history.push(step->token, position, step->finished, step->plan);
    }
  } catch (const LimitExceeded&) {
    // The old workspace serves until it reaches a limit of its own.
    old.renewal_bytes = SIZE_MAX;
    return;
  }
  // The time to read again is paid for by the growth since the last time. Two workspaces live at
  // once, so neither may be over half the limit.
  if (old.successor.expired()) {
    const std::size_t needed = next->scanner.parser.bytes();
    const std::size_t half = static_cast<std::size_t>(limits.matcher_bytes) / 2;
    next->renewal_bytes =
        2 * needed > half ? SIZE_MAX : std::clamp(4 * needed, next->renewal_bytes, half);
  }
  old.successor = next;
  history_ = std::move(history);
  position_ = std::move(position);
  judged_steps_ = 0;
  verdict_ = nullptr;
  shared_ = std::move(next);
}

}  // namespace mw
