// By raw system calls, since a C library's timer_create may allocate.

#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>

#include "runtime/stack/os_posix_report.h"

namespace weft::internal::os {
namespace {

constinit int timer = -1;

}  // namespace

bool StartTicks(int signal_number, std::chrono::milliseconds period) noexcept {
  // The kernel's struct sigevent, whose last member each C library names
  // differently.
  const struct {
    void* value;
    int signal_number;
    int notify;
    int thread;
    int padding[12];
  } event = {nullptr,
             signal_number,
             SIGEV_THREAD_ID,
             static_cast<int>(syscall(SYS_gettid)),
             {}};
  if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0) {
    return false;
  }
  const auto nanoseconds =
      static_cast<long>(std::chrono::nanoseconds(period).count());
  // The kernel's struct itimerspec: the interval, and the first expiry.
  const long times[] = {0, nanoseconds, 0, nanoseconds};
  return syscall(SYS_timer_settime, timer, 0, times, nullptr) == 0;
}

void StopTicks() noexcept {
  if (timer >= 0) syscall(SYS_timer_delete, timer);
  timer = -1;
}

}  // namespace weft::internal::os
