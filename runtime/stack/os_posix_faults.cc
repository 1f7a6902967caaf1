// The handler of SIGSEGV and SIGBUS, and the stack that it runs on.

#include <signal.h>
#include <sys/mman.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <new>

#include "arch/signal_context.h"
#include "runtime/base/process.h"
#include "runtime/stack/os.h"
#include "runtime/stack/os_posix.h"
#include "runtime/stack/os_posix_report.h"

namespace weft::internal::os {
namespace {

struct Chain {
  int number;
  struct sigaction previous;
  std::atomic<bool> has_run;
};

// Some systems report a protected page as SIGBUS.
constinit Chain chains[] = {{SIGSEGV, {}, false}, {SIGBUS, {}, false}};
constinit std::atomic<FaultReporter> reporter = nullptr;

// Whether the interrupted instruction raises the signal again when retried.
bool IsAccessFault(const siginfo_t& info) {
  return info.si_signo == SIGSEGV
             ? info.si_code == SEGV_MAPERR || info.si_code == SEGV_ACCERR
             : info.si_code == BUS_ADRALN || info.si_code == BUS_ADRERR;
}

bool WasSent(const siginfo_t& info) {
  return info.si_code <= 0 || info.si_code == SI_USER ||
         info.si_code == SI_QUEUE;
}

// When another signal's frame does not fit on the stack, the kernel gives no
// address. That frame was as large as the one which this handler got.
const void* FaultAddress(const siginfo_t& info, const ucontext_t& context) {
  if (IsAccessFault(info) || info.si_addr) return info.si_addr;
  const std::uintptr_t frame_bytes =
      reinterpret_cast<std::uintptr_t>(context.uc_stack.ss_sp) +
      context.uc_stack.ss_size - reinterpret_cast<std::uintptr_t>(&context);
  // For a red zone, alignment and the words below the context.
  constexpr std::uintptr_t kSlack = 512;
  const std::uintptr_t stack_pointer = arch::InterruptedStackPointer(context);
  if (stack_pointer == 0 || frame_bytes >= GuardBytes()) return nullptr;
  return reinterpret_cast<const void*>(stack_pointer - frame_bytes - kSlack);
}

// Does what the kernel would have done without Weft. False for the default.
bool CallPrevious(Chain& chain, siginfo_t* info, void* context) {
  const struct sigaction& previous = chain.previous;
  if (previous.sa_handler == SIG_DFL) return false;
  if (previous.sa_handler == SIG_IGN) return WasSent(*info);
  if ((previous.sa_flags & SA_RESETHAND) && chain.has_run.exchange(true)) {
    return false;
  }
  if (previous.sa_flags & SA_SIGINFO) {
    previous.sa_sigaction(chain.number, info, context);
  } else {
    previous.sa_handler(chain.number);
  }
  return true;
}

void OnFault(int number, siginfo_t* info, void* context) {
  AbandonOwnReport();
  const int saved_errno = errno;
  const FaultReporter report = reporter.load();
  const bool reported =
      report && !WasSent(*info) &&
      report(FaultAddress(*info, *static_cast<ucontext_t*>(context)));
  errno = saved_errno;
  if (CallPrevious(chains[number == SIGBUS], info, context) && !reported) {
    return;
  }
  signal(number, SIG_DFL);
  // Faulting again leaves the true address and registers in a core file.
  if (!IsAccessFault(*info)) raise(number);
}

// Lies just above the alternate stack, in the same mapping.
struct AlternateStack : ThreadExitHook {
  Pages mapping;
  void* base;
};

void FreeAlternateStack(ThreadExitHook* hook) noexcept {
  const auto& ours = *static_cast<AlternateStack*>(hook);
  stack_t current;
  if (sigaltstack(nullptr, &current) != 0) return;
  if (current.ss_sp == ours.base) {
    current.ss_flags = SS_DISABLE;
    if (sigaltstack(&current, nullptr) != 0) return;
  }
  Unreserve(ours.mapping);
}

}  // namespace

void InstallFaultHandler(FaultReporter report) noexcept {
  reporter = report;
  for (Chain& chain : chains) {
    sigaction(chain.number, nullptr, &chain.previous);
    // The previous handler keeps its mask, and its right to be interrupted.
    struct sigaction ours = chain.previous;
    ours.sa_sigaction = OnFault;
    ours.sa_flags &= SA_NODEFER | SA_RESTART;
    ours.sa_flags |= SA_SIGINFO | SA_ONSTACK;
    sigaction(chain.number, &ours, nullptr);
  }
}

void RemoveFaultHandler() noexcept {
  // A later handler stays, and may go on chaining through ours.
  if (!reporter.exchange(nullptr)) return;
  for (const Chain& chain : chains) {
    struct sigaction current;
    sigaction(chain.number, nullptr, &current);
    if (current.sa_sigaction == OnFault) {
      sigaction(chain.number, &chain.previous, nullptr);
    }
  }
}

void PrepareThreadForFaults() noexcept {
  // One that is there belongs to the host or to a sanitizer.
  stack_t stack;
  if (sigaltstack(nullptr, &stack) != 0 || !(stack.ss_flags & SS_DISABLE)) {
    return;
  }
  // Roomy, because other handlers run here too. SIGSTKSZ covers the CPU's
  // signal frame: glibc computes it from AT_MINSIGSTKSZ.
  const std::size_t page = PageBytes();
  const std::size_t guard = GuardBytes();
  const std::size_t usable = ((256 << 10) + SIGSTKSZ) / page * page + page;
  std::byte* memory = Map(nullptr, guard + usable, PROT_READ | PROT_WRITE, 0);
  if (!memory) return;
  stack.ss_sp = memory + guard;
  stack.ss_size = usable - sizeof(AlternateStack);
  stack.ss_flags = 0;
  auto* ours = ::new (memory + guard + stack.ss_size) AlternateStack{
      {FreeAlternateStack, nullptr}, {memory, guard + usable}, stack.ss_sp};
  // No guard marker: it would make gcore drop the mappings next to this one.
  if (Protect({memory, guard}, PROT_NONE) ||
      sigaltstack(&stack, nullptr) != 0 || !AtThreadExit(ours)) {
    FreeAlternateStack(ours);
  }
}

}  // namespace weft::internal::os
