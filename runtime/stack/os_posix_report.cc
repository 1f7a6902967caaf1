// Runs a report from the fault handler, so that the host's handler always gets
// its turn afterwards.
//
// A backtrace needs the system's unwinder, which may wait for a lock that the
// interrupted code holds, as it does when a throw overflows the stack. Standard
// error may be a full pipe. So a timer watches the report, and jumps out of it
// once it has stopped making progress.

#include "runtime/stack/os_posix_report.h"

#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <time.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>
#include <utility>

#include "runtime/base/no_cancel_scope.h"
#include "runtime/base/system_stack.h"
#include "runtime/stack/os.h"
#include "runtime/stack/os_posix.h"
#include "weft/arch/arch.h"

namespace weft::internal::os {
namespace {

using namespace std::chrono_literals;

// Ignored by default and passed on by debuggers, so a late one does no harm.
constexpr int kTickSignal = SIGURG;
constexpr auto kTick = 200ms;
// A report that takes less processor time than this in a tick is blocked.
constexpr auto kLeastProgress = 1ms;
constexpr auto kLongestReport = 10s;

// For the unwinder, the symbolizer and the frame of one more signal.
alignas(16) constinit std::byte spare_stack[64 << 10] = {};

// The rest of this state belongs to the thread named here.
constinit std::atomic<pthread_t> reporting_thread = pthread_t{};
constinit std::atomic<bool> may_give_up = false;
sigjmp_buf give_up;
constinit std::chrono::nanoseconds time_used_at_tick = {};
constinit int ticks = 0;

struct Report {
  void (*print)(const void*);
  const void* argument;
  bool is_complete = false;
};

std::chrono::nanoseconds TimeUsed() {
  timespec time = {};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1s + time.tv_nsec * 1ns;
}

bool IsReporting() {
  return may_give_up && pthread_equal(reporting_thread, pthread_self());
}

void OnTick(int) {
  if (!IsReporting()) return;
  const auto now = TimeUsed();
  if (now - std::exchange(time_used_at_tick, now) < kLeastProgress ||
      ++ticks * kTick > kLongestReport) {
    AbandonOwnReport();
  }
}

__attribute__((noinline)) void RunWatched(Report& report) {
  const NoCancelScope no_cancellation;
  sigset_t mask;
  sigfillset(&mask);
  for (const int number : {kTickSignal, SIGSEGV, SIGBUS}) {
    sigdelset(&mask, number);
  }
  struct sigaction on_tick = {};
  on_tick.sa_handler = OnTick;
  on_tick.sa_flags = SA_RESTART;
  struct sigaction hosts_action;
  sigaction(kTickSignal, &on_tick, &hosts_action);
  sigset_t hosts_mask;
  pthread_sigmask(SIG_SETMASK, &mask, &hosts_mask);

  if (sigsetjmp(give_up, /*savemask=*/1) == 0) {
    time_used_at_tick = TimeUsed();
    ticks = 0;
    may_give_up = true;
    StartTicks(kTickSignal, kTick);
    report.print(report.argument);
    report.is_complete = true;
  }
  may_give_up = false;
  StopTicks();
  pthread_sigmask(SIG_SETMASK, &hosts_mask, nullptr);
  sigaction(kTickSignal, &hosts_action, nullptr);
}

// The kernel takes the signal stack for free once the thread has left it, and
// would put another signal's frame on top of the handler's.
void RunOnSpareStack(void* report) {
  stack_t none = {};
  none.ss_flags = SS_DISABLE;
  stack_t hosts;
  sigaltstack(&none, &hosts);
  RunWatched(*static_cast<Report*>(report));
  sigaltstack(&hosts, nullptr);
}

bool SignalStackHasRoom() {
  const std::span<std::byte> stack = AlternateStackInUse();
  return !stack.empty() &&
         arch::StackPointer() -
                 reinterpret_cast<std::uintptr_t>(stack.data()) >=
             sizeof spare_stack;
}

// Bounded, since a fork may have left the other thread behind.
bool AwaitTurn() {
  for (auto waited = 0ms; waited < 2 * kLongestReport; ++waited) {
    pthread_t nobody = {};
    if (reporting_thread.compare_exchange_strong(nobody, pthread_self())) {
      return true;
    }
    poll(nullptr, 0, 1);
  }
  return false;
}

}  // namespace

void AbandonOwnReport() noexcept {
  if (IsReporting()) siglongjmp(give_up, 1);
}

bool RunReport(void (*print)(const void*), const void* argument) noexcept {
  if (!AwaitTurn()) return false;
  Report report = {print, argument};
  if (SignalStackHasRoom()) {
    RunWatched(report);
  } else {
    arch::CallOnStack({spare_stack, spare_stack, std::end(spare_stack)},
                      RunOnSpareStack, &report);
  }
  reporting_thread = pthread_t{};
  return report.is_complete;
}

}  // namespace weft::internal::os
