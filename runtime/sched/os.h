// What the scheduler needs from the operating system.

#ifndef WEFT_RUNTIME_SCHED_OS_H_
#define WEFT_RUNTIME_SCHED_OS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <system_error>

namespace weft::internal::os {

// A sigset_t, where there is such a thing.
struct SignalMask {
  std::byte bytes[128];
};
SignalMask CurrentSignalMask() noexcept;
void SetSignalMask(const SignalMask& mask) noexcept;

// Destroying it joins the thread.
class Thread {
 public:
  virtual ~Thread() = default;

  std::unique_ptr<Thread> next;  // For a list that needs no memory to grow.
};

// Starts a thread that has `mask`, whatever the caller's is, and that cannot be
// cancelled. Unlike std::thread, this reports failure without throwing: it sets
// `error` and gives null.
std::unique_ptr<Thread> StartThread(void (*run)(void*), void* argument,
                                    const SignalMask& mask,
                                    std::error_code& error);

// The same for a thread that nobody joins, and that takes no signal. It does
// not exist on Windows.
std::error_code StartDetachedThread(void (*run)(void*), void* argument);

// How many processors the calling thread may keep busy. Zero if it is unknown.
std::size_t UsableProcessors();

// Grows in the child of each fork, once WatchForks has been called. There, the
// thread that forked is no longer a worker.
extern constinit std::uint16_t fork_generation;
void WatchForks() noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_SCHED_OS_H_
