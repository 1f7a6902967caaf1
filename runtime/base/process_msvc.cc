// The end of a thread and of the process, with Microsoft's C runtime.

#include <corecrt_startup.h>
#include <windows.h>

#include <cstdint>
#include <cstdlib>
#include <utility>

#include "runtime/base/modules.h"
#include "runtime/base/process.h"
#include "runtime/base/unwinder.h"
#include "weft/arch/attributes.h"

namespace weft::internal::os {
namespace {

constinit thread_local ThreadExitHook* hooks = nullptr;
constinit thread_local bool has_ended = false;

void NTAPI RunHooks(void* /*module*/, DWORD reason, void* /*reserved*/) {
  if (reason != DLL_THREAD_DETACH) return;
  while (hooks) {
    ThreadExitHook* hook = std::exchange(hooks, hooks->next);
    hook->run(hook);
  }
  has_ended = true;
}

// Ending threads, fault handlers and workers call into Weft long after a
// FreeLibrary.
WEFT_RUN_AT_LOAD(PinModule);

template <typename Function>
bool IsIn(const CallFrame& frame, Function* function) {
  return frame.function() == reinterpret_cast<std::uintptr_t>(function);
}

}  // namespace

// A TLS callback. The linker sorts them by section, so it comes after the one
// in .CRT$XLD, which destroys this module's thread_locals.
#pragma section(".CRT$XLW", read)
#pragma comment(linker, "/include:_tls_used")
#pragma comment(linker, "/include:weft_thread_exit_callback")
extern "C" __declspec(allocate(".CRT$XLW"))
const PIMAGE_TLS_CALLBACK weft_thread_exit_callback = RunHooks;

bool AtThreadExit(ThreadExitHook* hook) noexcept {
  if (has_ended) return false;
  hook->next = std::exchange(hooks, hook);
  return true;
}

// `exit` may jump to its helper and leave no frame. So this also looks for the
// function that destroys statics, unless it does so for a FreeLibrary.
bool IsExiting() noexcept {
  const HMODULE ntdll = GetModuleHandleW(L"ntdll");
  const FARPROC unload = GetProcAddress(ntdll, "LdrUnloadDll");
  const FARPROC exit_process = GetProcAddress(ntdll, "RtlExitUserProcess");
  bool found = false;
  WalkStack([&](const CallFrame& frame) {
    if (IsIn(frame, unload)) found = false;
    found |= IsIn(frame, std::exit) || IsIn(frame, _execute_onexit_table) ||
             IsIn(frame, exit_process);
    return true;
  });
  return found;
}

}  // namespace weft::internal::os
