// The system calls that both kinds of descriptor wait use.

#ifndef WEFT_RUNTIME_SCHED_DESCRIPTOR_LINUX_H_
#define WEFT_RUNTIME_SCHED_DESCRIPTOR_LINUX_H_

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <ctime>
#include <span>
#include <system_error>

#include "runtime/sched/clock.h"
#include "weft/wait_limit.h"

namespace weft::internal {

inline std::error_code LastError() { return {errno, std::generic_category()}; }

inline std::error_code ErrorOf(WaitStatus status) {
  if (status == WaitStatus::kOk) return {};
  return std::make_error_code(status == WaitStatus::kTimedOut
                                  ? std::errc::timed_out
                                  : std::errc::operation_canceled);
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  int get() const { return number_; }

 private:
  const int number_;
};

inline int NewEvent() { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

// ppoll, because epoll_wait counts only in milliseconds.
inline int PollUntil(std::span<pollfd> descriptors,
                     Clock::time_point deadline) {
  const Clock::time_point now = Clock::now();
  const Clock::duration left = std::min<Clock::duration>(
      std::max(deadline, now) - now, std::chrono::hours(24));
  timespec timeout = {};
  timeout.tv_sec = left / std::chrono::seconds(1);
  timeout.tv_nsec = std::chrono::nanoseconds(left).count() % 1'000'000'000;
  return ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_DESCRIPTOR_LINUX_H_
