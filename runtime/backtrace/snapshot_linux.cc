// A signal that reaches a thread in sleep() or poll() ends that call early,
// whatever the handler's flags. So a blocked thread gets none: /proc says where
// it stopped. A running one gets a signal from a timer that counts its time in
// user mode. Such a timer expires only in a clock tick that interrupted the
// thread's own code, so the signal cannot meet a system call that is beginning.

#include "runtime/backtrace/snapshot_linux.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <thread>

#include "arch/unwind_registers.h"
#include "runtime/backtrace/memory_reader.h"
#include "weft/arch/attributes.h"

namespace weft::internal {
namespace {

// Reads a file of /proc/self/task/THREAD, and ends the text with a NUL.
std::string_view ReadThreadFile(int thread, const char* name,
                                std::span<char> room) {
  char path[64];
  std::snprintf(path, sizeof path, "/proc/self/task/%d/%s", thread, name);
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  const ssize_t size = file < 0 ? 0 : read(file, room.data(), room.size() - 1);
  if (file >= 0) close(file);
  room[size > 0 ? size : 0] = '\0';
  return room.data();
}

Snapshot Copy(const arch::UnwindRegisters& registers,
              const MemoryReader& reader, std::span<std::byte> room) {
  // Late in a function, the tables may point to registers that it has popped.
  // They are still there, unless the page is the stack's guard.
  constexpr std::uintptr_t kBelow = 128;
  for (std::uintptr_t lowest = registers.sp - kBelow;; lowest = registers.sp) {
    const std::size_t size =
        reader.Copy(reinterpret_cast<const void*>(lowest), room);
    if (size > 0 || lowest == registers.sp) {
      return {registers, lowest, room.first(size)};
    }
  }
}

std::optional<Snapshot> CopyIfBlocked(int thread, const MemoryReader& reader,
                                      std::span<std::byte> room) {
  // The file holds "running", or numbers of which the last two are sp and pc.
  char before[256], after[256];
  const std::string_view line = ReadThreadFile(thread, "syscall", before);
  const std::size_t pc = line.rfind(' ');
  if (pc == std::string_view::npos) return std::nullopt;
  const auto number_after = [&](std::size_t space) {
    return static_cast<std::uintptr_t>(
        std::strtoull(before + (space + 1), nullptr, 16));
  };
  const Snapshot snapshot = Copy(
      {.pc = number_after(pc), .sp = number_after(line.rfind(' ', pc - 1))},
      reader, room);
  if (ReadThreadFile(thread, "syscall", after) != line) return std::nullopt;
  return snapshot;
}

// While it exists, the thread is stopped once, the next time that it is found
// running its own code. Only one exists at a time in a process.
class Interruption {
 public:
  explicit Interruption(int thread) {
    // A fork may have left these set.
    stage = Stage::kNone;
    is_in_handler = false;
    if (BorrowSignal(thread)) StartTimer(thread);
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  ~Interruption() {
    if (timer_ >= 0) syscall(SYS_timer_delete, timer_);
    stage = Stage::kNone;
    while (is_in_handler) sched_yield();
    if (signal_ != 0) ReturnSignal();
  }

  // Not null once the thread has stopped. It stays so until this is destroyed.
  const arch::UnwindRegisters* stopped_at() const {
    return stage == Stage::kStopped ? &registers : nullptr;
  }

 private:
  enum class Stage { kNone, kWanted, kStopped };

  // It uses no thread-local, not even errno: guest code may have its own.
  WEFT_NO_STACK_PROTECTOR static void OnSignal(int, siginfo_t* info,
                                               void* context) {
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &stage) return;
    is_in_handler = true;
    if (Stage wanted = Stage::kWanted; stage == wanted) {
      registers =
          arch::InterruptedRegisters(*static_cast<ucontext_t*>(context));
      stage.compare_exchange_strong(wanted, Stage::kStopped);
      while (stage == Stage::kStopped) sched_yield();
    }
    is_in_handler = false;
  }

  // Takes a signal that the process does not use and the thread does not block.
  // These two do nothing by default, and debuggers pass them on silently.
  bool BorrowSignal(int thread) {
    char status[4096];
    ReadThreadFile(thread, "status", status);
    const char* mask = std::strstr(status, "SigBlk:");
    const unsigned long long blocked =
        mask ? std::strtoull(mask + std::strlen("SigBlk:"), nullptr, 16) : 0;
    struct sigaction ours = {};
    ours.sa_sigaction = OnSignal;
    ours.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    sigfillset(&ours.sa_mask);
    for (const int number : {SIGURG, SIGWINCH}) {
      sigaction(number, nullptr, &hosts_);
      if ((blocked >> (number - 1) & 1) || !IsUnused(hosts_)) continue;
      sigaction(number, &ours, &hosts_);
      signal_ = number;
      if (IsUnused(hosts_)) return true;
      ReturnSignal();
    }
    return false;
  }

  static bool IsUnused(const struct sigaction& action) {
    return action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN;
  }

  // A handler that the host has installed meanwhile stays.
  void ReturnSignal() {
    struct sigaction found;
    sigaction(signal_, nullptr, &found);
    if (found.sa_sigaction == OnSignal) sigaction(signal_, &hosts_, &found);
    if (found.sa_sigaction != OnSignal) sigaction(signal_, &found, nullptr);
    signal_ = 0;
  }

  // By raw calls, since the C library has no name for this clock, and before
  // glibc 2.34 keeps timers in another library.
  void StartTimer(int thread) {
    // The kernel's MAKE_THREAD_CPUCLOCK(thread, CPUCLOCK_VIRT).
    const int user_time = ~thread * 8 + 5;
    // Its struct sigevent.
    const struct {
      void* value;
      int signal_number, notify, thread, padding[12];
    } event = {&stage, signal_, SIGEV_THREAD_ID, thread, {}};
    // Its struct itimerspec: no interval, and an expiry after a nanosecond.
    const long times[] = {0, 0, 0, 1};
    stage = Stage::kWanted;
    if (syscall(SYS_timer_create, user_time, &event, &timer_) == 0) {
      syscall(SYS_timer_settime, timer_, 0, times, nullptr);
    }
  }

  static constinit inline std::atomic<Stage> stage = Stage::kNone;
  static constinit inline std::atomic<bool> is_in_handler = false;
  static constinit inline arch::UnwindRegisters registers = {};

  int signal_ = 0;
  int timer_ = -1;
  struct sigaction hosts_ = {};
};

}  // namespace

std::optional<Snapshot> TakeSnapshot(int thread, const MemoryReader& reader,
                                     std::span<std::byte> room) noexcept {
  std::optional<Interruption> interruption;
  for (int milliseconds = 0; milliseconds < 1000; ++milliseconds) {
    if (const auto* at = interruption ? interruption->stopped_at() : nullptr) {
      return Copy(*at, reader, room);
    }
    // In the handler, a thread could be found blocked on a page fault.
    const auto snapshot = CopyIfBlocked(thread, reader, room);
    if (snapshot && !(interruption && interruption->stopped_at())) {
      return snapshot;
    }
    if (!interruption) interruption.emplace(thread);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return std::nullopt;
}

}  // namespace weft::internal
