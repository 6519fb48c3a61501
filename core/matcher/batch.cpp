#include "matcher/batch.h"

#include "base/thread_pool.h"

namespace mw {

void fill_rows(std::span<const RowJob> jobs, std::size_t threads) {
  std::atomic<std::size_t> next{0};
  std::vector<std::exception_ptr> failures(jobs.size());
  const auto work = [&] {
    for (std::size_t at = next++; at < jobs.size(); at = next++) {
      try {
        jobs[at].matcher ? jobs[at].matcher->fill(jobs[at].row)
                         : void(std::ranges::fill(jobs[at].row, ~u32{0}));
      } catch (...) {
        failures[at] = std::current_exception();
      }
    }
  };
  run_on_pool(work, std::max<std::size_t>(std::min(threads, jobs.size()), 1) - 1);
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace mw
