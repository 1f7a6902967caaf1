#include <process.h>
#include <windows.h>

#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <system_error>
#include <thread>

#include "runtime/sched/os.h"

namespace weft::internal::os {
namespace {

struct WindowsThread final : Thread {
  WindowsThread(void (*function)(void*), void* data)
      : run(function),
        argument(data),
        handle(reinterpret_cast<HANDLE>(
            _beginthreadex(nullptr, 0, Main, this, 0, nullptr))) {}

  ~WindowsThread() override {
    if (!handle) return;
    WaitForSingleObject(handle, INFINITE);
    CloseHandle(handle);
  }

  static unsigned __stdcall Main(void* self) {
    static_cast<WindowsThread*>(self)->Run();
    return 0;
  }
  void Run() const { run(argument); }

  void (*const run)(void*);
  void* const argument;
  const HANDLE handle;
};

}  // namespace

constinit std::uint16_t fork_generation = 0;

SignalMask CurrentSignalMask() noexcept { return {}; }
void SetSignalMask(const SignalMask& /*mask*/) noexcept {}

// A mask describes one group of 64 processors, so it counts only if it leaves
// some out.
std::size_t UsableProcessors() {
  DWORD_PTR allowed = 0, all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  return allowed != all ? std::popcount(allowed)
                        : std::thread::hardware_concurrency();
}

std::unique_ptr<Thread> StartThread(void (*run)(void*), void* argument,
                                    const SignalMask& /*mask*/,
                                    std::error_code& error) {
  std::unique_ptr<WindowsThread> thread(new (std::nothrow)
                                            WindowsThread(run, argument));
  if (thread && thread->handle) return thread;
  error = {thread ? errno : ENOMEM, std::generic_category()};
  return nullptr;
}

void WatchForks() noexcept {}

}  // namespace weft::internal::os
