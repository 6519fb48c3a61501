#include "matcher/batch.h"

#include <system_error>
#include <thread>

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
  std::vector<std::thread> helpers;
  helpers.reserve(std::min(threads, jobs.size()));
  try {
    while (helpers.size() + 1 < std::min(threads, jobs.size())) helpers.emplace_back(work);
  } catch (const std::system_error&) {
    // The threads that did start share all the rows.
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace mw
