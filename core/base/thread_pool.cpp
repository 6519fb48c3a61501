#include "base/thread_pool.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace mw {
namespace {

constexpr std::chrono::seconds kLongestWait{1};

struct Job {
  const std::function<void()>& work;
  std::size_t running = 0;
};

class Pool {
 public:
  void invite(Job& job, std::size_t others) {
    {
      const std::lock_guard lock(mutex_);
      invitations_.insert(invitations_.end(), others, &job);
      try {
        for (; free_ < invitations_.size(); ++free_) std::thread([this] { serve(); }).detach();
      } catch (const std::exception&) {
        // The threads that did start share all the work.
      }
    }
    for (; others > 0; --others) invited_.notify_one();
  }

  void finish(Job& job) {
    std::unique_lock lock(mutex_);
    std::erase(invitations_, &job);
    left_.wait(lock, [&] { return job.running == 0; });
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    while (invited_.wait_for(lock, kLongestWait, [&] { return !invitations_.empty(); })) {
      Job& job = *invitations_.front();
      invitations_.pop_front();
      --free_;
      ++job.running;
      lock.unlock();
      job.work();
      lock.lock();
      ++free_;
      if (--job.running == 0) left_.notify_all();
    }
    --free_;
  }

  std::mutex mutex_;
  std::condition_variable invited_;
  std::condition_variable left_;
  std::deque<Job*> invitations_;
  std::size_t free_ = 0;
};

// Never destroyed: its threads may be waiting while the process exits.
Pool* pool = new Pool;

}  // namespace

void run_on_pool(const std::function<void()>& work, std::size_t others) {
  if (others == 0) return work();
  Job job{work};
  pool->invite(job, others);
  work();
  pool->finish(job);
}

void forget_pool() { pool = new Pool; }

}  // namespace mw
