// Lets a test see that another thread is blocked, without guessing from time.

#ifndef WEFT_RUNTIME_SCHED_TESTING_LINUX_H_
#define WEFT_RUNTIME_SCHED_TESTING_LINUX_H_

#include <gtest/gtest.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <fstream>
#include <functional>
#include <string>
#include <thread>
#include <utility>

#include "runtime/sched/testing.h"

namespace weft::test {

// Whether the thread sleeps in one of the calls that Weft's waits end in.
inline bool IsBlocked(pid_t thread) {
  std::ifstream file("/proc/self/task/" + std::to_string(thread) + "/syscall");
  long call = -1;
  return file >> call && (call == SYS_futex || call == SYS_ppoll);
}

// A plain thread that is blocked by the time the constructor returns.
class BlockedThread {
 public:
  explicit BlockedThread(std::function<void()> body) : body_(std::move(body)) {
    const auto run = [](void* argument) -> void* {
      auto& self = *static_cast<BlockedThread*>(argument);
      self.id_ = gettid();
      self.body_();
      self.returned_ = true;
      pthread_testcancel();
      return nullptr;
    };
    pthread_create(&thread_, nullptr, run, this);
    EXPECT_TRUE(Eventually([&] { return id_ != 0 && IsBlocked(id_); }));
  }

  void Cancel() const { pthread_cancel(thread_); }
  bool returned() const { return returned_; }

  // Gives whether the thread was cancelled, in its body or just after it.
  bool Join() const {
    void* result = nullptr;
    pthread_join(thread_, &result);
    return result == PTHREAD_CANCELED;
  }

 private:
  const std::function<void()> body_;
  pthread_t thread_;
  std::atomic<pid_t> id_ = 0;
  std::atomic<bool> returned_ = false;
};

}  // namespace weft::test

#endif  // WEFT_RUNTIME_SCHED_TESTING_LINUX_H_
