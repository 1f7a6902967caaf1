// What the scheduler needs from the operating system.

#ifndef WEFT_RUNTIME_SCHED_OS_H_
#define WEFT_RUNTIME_SCHED_OS_H_

#include <cstdint>
#include <memory>
#include <system_error>

namespace weft::internal::os {

// Destroying it joins the thread.
class Thread {
 public:
  virtual ~Thread() = default;
};

// Unlike std::thread, reports failure without throwing: sets `error` and gives
// null.
std::unique_ptr<Thread> StartThread(void (*run)(void*), void* argument,
                                    std::error_code& error);

// Grows in the child of each fork, once WatchForks has been called. There, the
// thread that forked is no longer a worker.
extern constinit std::uint16_t forks;
void WatchForks() noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_SCHED_OS_H_
