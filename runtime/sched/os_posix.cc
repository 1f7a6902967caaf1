#include <pthread.h>

#include <csignal>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <system_error>

#include "runtime/base/process.h"
#include "runtime/sched/os.h"
#include "weft/internal/task_record.h"

namespace weft::internal::os {
namespace {

static_assert(sizeof(sigset_t) <= sizeof(SignalMask));

SignalMask MaskOf(const sigset_t& set) {
  SignalMask mask = {};
  std::memcpy(&mask, &set, sizeof set);
  return mask;
}

struct PosixThread final : Thread {
  PosixThread(void (*function)(void*), void* data, const SignalMask& signals)
      : run(function), argument(data), mask(signals) {}

  ~PosixThread() override {
    if (joinable) pthread_join(id, nullptr);
  }

  // Once this has succeeded, a detached thread may delete the object.
  std::error_code Start(pthread_t& started) {
    // The thread inherits the caller's mask, and must not take a signal that
    // `mask` blocks before it has set its own.
    sigset_t wanted, callers;
    std::memcpy(&wanted, &mask, sizeof wanted);
    pthread_sigmask(SIG_BLOCK, &wanted, &callers);
    const int failure = pthread_create(&started, nullptr, Main, this);
    pthread_sigmask(SIG_SETMASK, &callers, nullptr);
    return {failure, std::generic_category()};
  }

  static void* Main(void* self) {
    auto& thread = *static_cast<PosixThread*>(self);
    const std::unique_ptr<PosixThread> owned(thread.detached ? &thread
                                                             : nullptr);
    SetCancellable(false);
    SetSignalMask(thread.mask);
    thread.run(thread.argument);
    return nullptr;
  }

  void (*run)(void*);
  void* argument;
  SignalMask mask;
  pthread_t id = {};
  bool joinable = false;
  bool detached = false;
};

void EnterChild() {
  ++fork_generation;
  CurrentWorker() = nullptr;
}

}  // namespace

constinit std::uint16_t fork_generation = 0;

SignalMask CurrentSignalMask() noexcept {
  sigset_t set;
  sigemptyset(&set);
  pthread_sigmask(SIG_SETMASK, nullptr, &set);
  return MaskOf(set);
}

void SetSignalMask(const SignalMask& mask) noexcept {
  sigset_t set;
  std::memcpy(&set, &mask, sizeof set);
  pthread_sigmask(SIG_SETMASK, &set, nullptr);
}

std::unique_ptr<Thread> StartThread(void (*run)(void*), void* argument,
                                    const SignalMask& mask,
                                    std::error_code& error) {
  std::unique_ptr<PosixThread> thread(new (std::nothrow)
                                          PosixThread(run, argument, mask));
  const std::error_code failure =
      thread ? thread->Start(thread->id)
             : std::make_error_code(std::errc::not_enough_memory);
  if (failure) {
    error = failure;
    return nullptr;
  }
  thread->joinable = true;
  return thread;
}

std::error_code StartDetachedThread(void (*run)(void*), void* argument) {
  sigset_t all;
  sigfillset(&all);
  auto* thread = new (std::nothrow) PosixThread(run, argument, MaskOf(all));
  if (!thread) return std::make_error_code(std::errc::not_enough_memory);
  thread->detached = true;
  pthread_t id;
  const std::error_code failure = thread->Start(id);
  if (failure) {
    delete thread;
  } else {
    pthread_detach(id);
  }
  return failure;
}

void WatchForks() noexcept {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, EnterChild); });
}

}  // namespace weft::internal::os
