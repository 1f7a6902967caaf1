#include <pthread.h>
#include <signal.h>

#include <cstddef>
#include <span>

#include "runtime/guest/host_stack.h"
#include "runtime/guest/signal_stack.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {
namespace {

stack_t CurrentAlternateStack() {
  stack_t stack = {};
  sigaltstack(nullptr, &stack);
  return stack;
}

std::span<std::byte> BoundsOf(const stack_t& stack) {
  return {static_cast<std::byte*>(stack.ss_sp), stack.ss_size};
}

void SetAlternateStack(std::span<std::byte> bounds, int flags) {
  stack_t stack = {};
  stack.ss_sp = bounds.data();
  stack.ss_size = bounds.size();
  stack.ss_flags = flags;
  sigaltstack(&stack, nullptr);
}

bool IsCurrent(const SignalStack& signal) {
  return CurrentAlternateStack().ss_sp == signal.stack.load()->bounds().data();
}

struct Call {
  std::span<std::byte> stack;
  void (*function)(void*);
  void* argument;
  sigset_t mask;
};

// The system refuses to replace the alternate stack that the caller is on, so
// this happens after the move. Signals are blocked in between.
void InstallAndCall(void* argument) {
  const Call& call = *static_cast<const Call*>(argument);
  SetAlternateStack(call.stack, 0);
  pthread_sigmask(SIG_SETMASK, &call.mask, nullptr);
  call.function(call.argument);
}

}  // namespace

void CallOnSignalStack(SignalStack& signal, void (*function)(void*),
                       void* argument) {
  const HostStack& stack = *signal.stack.load();
  Call call = {stack.bounds(), function, argument, {}};
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &call.mask);
  const stack_t own = CurrentAlternateStack();
  const int flags = own.ss_flags & ~SS_ONSTACK;
  signal.displaced = BoundsOf(own);
  signal.displaced_flags = flags;
  signal.is_installed = true;
  arch::CallOnStack(stack.memory.extent, InstallAndCall, &call);
  // A signal that comes before this goes to the stack just left, which is free.
  SetAlternateStack(BoundsOf(own), flags);
  signal.is_installed = false;
}

void RestoreAlternateStack(SignalStack& signal) {
  if (!signal.is_installed) return;
  if (IsCurrent(signal)) {
    SetAlternateStack(signal.displaced, signal.displaced_flags);
  }
  signal.is_installed = false;
}

void FreeSignalStack(SignalStack& signal) {
  if (!signal.stack) return;
  if (IsCurrent(signal)) {
    SetAlternateStack(signal.stack.load()->bounds(), SS_DISABLE);
  }
  ReleaseHostStack(*signal.stack);
}

}  // namespace weft::guest::internal
