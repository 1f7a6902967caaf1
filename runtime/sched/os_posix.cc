#include <pthread.h>

#include <cstdint>
#include <memory>
#include <system_error>

#include "runtime/sched/os.h"
#include "weft/internal/task_record.h"

namespace weft::internal::os {
namespace {

struct PosixThread final : Thread {
  ~PosixThread() override {
    if (started) pthread_join(id, nullptr);
  }

  static void* Main(void* self) {
    auto& thread = *static_cast<PosixThread*>(self);
    thread.run(thread.argument);
    return nullptr;
  }

  void (*run)(void*);
  void* argument;
  pthread_t id;
  bool started = false;
};

void EnterChild() {
  ++forks;
  CurrentWorker() = nullptr;
}

}  // namespace

constinit std::uint16_t forks = 0;

std::unique_ptr<Thread> StartThread(void (*run)(void*), void* argument,
                                    std::error_code& error) {
  auto thread = std::make_unique<PosixThread>();
  thread->run = run;
  thread->argument = argument;
  if (const int failure = pthread_create(&thread->id, nullptr,
                                         PosixThread::Main, thread.get())) {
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
