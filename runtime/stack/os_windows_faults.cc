// Faults on Windows, through a vectored exception handler.

#include <windows.h>

#include <atomic>

#include "runtime/stack/os.h"
#include "weft/internal/fatal.h"

namespace weft::internal::os {
namespace {

constinit std::atomic<FaultReporter> reporter = nullptr;
constinit void* handler = nullptr;

// Null if the exception is no memory fault.
const void* FaultAddress(const EXCEPTION_RECORD& record) {
  const DWORD code = record.ExceptionCode;
  // An overflow need not give its address, and the system may raise it a page
  // or two above the guard. So this gives the running stack's lowest guard
  // byte.
  if (code == EXCEPTION_STACK_OVERFLOW) {
    ULONG_PTR lowest;
    ULONG_PTR highest;
    GetCurrentThreadStackLimits(&lowest, &highest);
    return reinterpret_cast<const void*>(lowest);
  }
  const bool is_fault =
      code == EXCEPTION_GUARD_PAGE || code == EXCEPTION_ACCESS_VIOLATION;
  return is_fault && record.NumberParameters >= 2
             ? reinterpret_cast<const void*>(record.ExceptionInformation[1])
             : nullptr;
}

// A switch leaves the shadow stack behind, and the next return would end the
// process without a word. The program decides, so a DLL cannot prevent it.
void RefuseShadowStacks() {
  constexpr auto kUserShadowStackPolicy =
      static_cast<PROCESS_MITIGATION_POLICY>(15);
  constexpr DWORD kEnabled = 1;
  DWORD flags = 0;
  GetProcessMitigationPolicy(GetCurrentProcess(), kUserShadowStackPolicy,
                             &flags, sizeof flags);
  if (flags & kEnabled) {
    Die("this process has shadow stacks, which Weft does not switch. Link the "
        "program with /CETCOMPAT:NO");
  }
}

// A guard page works once, so a reported fault must not be survived. Only the
// process's crash reporter gets to see it.
LONG CALLBACK OnException(EXCEPTION_POINTERS* exception) {
  const void* address = FaultAddress(*exception->ExceptionRecord);
  if (address && reporter.load()(address)) {
    UnhandledExceptionFilter(exception);
    TerminateProcess(GetCurrentProcess(),
                     exception->ExceptionRecord->ExceptionCode);
  }
  return EXCEPTION_CONTINUE_SEARCH;
}

}  // namespace

void InstallFaultHandler(FaultReporter report) noexcept {
  reporter = report;
  handler = AddVectoredExceptionHandler(/*First=*/1, OnException);
}

void RemoveFaultHandler() noexcept {
  if (handler) RemoveVectoredExceptionHandler(handler);
  handler = nullptr;
}

// The handler runs on the guard of the stack that overflowed.
bool RunReport(void (*print)(const void*), const void* argument) noexcept {
  print(argument);
  return true;
}
void PrepareThreadForFaults() noexcept { RefuseShadowStacks(); }

}  // namespace weft::internal::os
