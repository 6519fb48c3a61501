// Threads that help a caller with one job. Starting a thread costs as much as dozens of masks, so a
// thread stays for the next job, and ends after a second without one.
#pragma once

#include <cstddef>
#include <functional>

namespace mw {

// Runs `work` on this thread, and on up to `others` more that get to it before that run ends.
// Returns when all have. `work` must not throw.
void run_on_pool(const std::function<void()>& work, std::size_t others);

// For the child of a fork, which has none of the threads.
void forget_pool();

}  // namespace mw
