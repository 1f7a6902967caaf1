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

struct PosixThread final : Thread {
  ~PosixThread() override {
    if (started) pthread_join(id, nullptr);
  }

  static void* Main(void* self) {
    auto& thread = *static_cast<PosixThread*>(self);
    SetCancellable(false);
    SetSignalMask(thread.mask);
    thread.run(thread.argument);
    return nullptr;
  }

  void (*run)(void*);
  void* argument;
  SignalMask mask;
  pthread_t id;
  bool started = false;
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
  SignalMask mask = {};
  std::memcpy(&mask, &set, sizeof set);
  return mask;
}

void SetSignalMask(const SignalMask& mask) noexcept {
  sigset_t set;
  std::memcpy(&set, &mask, sizeof set);
  pthread_sigmask(SIG_SETMASK, &set, nullptr);
}

std::unique_ptr<Thread> StartThread(void (*run)(void*), void* argument,
                                    const SignalMask& mask,
                                    std::error_code& error) {
  std::unique_ptr<PosixThread> thread(new (std::nothrow) PosixThread());
  if (!thread) {
    error = std::make_error_code(std::errc::not_enough_memory);
    return nullptr;
  }
  thread->run = run;
  thread->argument = argument;
  thread->mask = mask;
  // The thread inherits the caller's mask, and must not take a signal that
  // `mask` blocks before it has set its own.
  sigset_t wanted, callers;
  std::memcpy(&wanted, &mask, sizeof wanted);
  pthread_sigmask(SIG_BLOCK, &wanted, &callers);
  const int failure =
      pthread_create(&thread->id, nullptr, PosixThread::Main, thread.get());
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  if (failure) {
    error = {failure, std::generic_category()};
    return nullptr;
  }
  thread->started = true;
  return thread;
}

void WatchForks() noexcept {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, EnterChild); });
}

}  // namespace weft::internal::os
