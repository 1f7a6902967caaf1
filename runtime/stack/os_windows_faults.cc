// Faults on Windows, through a vectored exception handler.

#include <windows.h>

#include <atomic>

#include "runtime/stack/os.h"
#include "weft/arch/attributes.h"

namespace weft::internal::os {
namespace {

constinit std::atomic<FaultReporter> reporter = nullptr;
constinit void* handler = nullptr;

// Null if the exception is no memory fault.
const void* FaultAddress(const EXCEPTION_RECORD& record) {
  const DWORD code = record.ExceptionCode;
  if (code != EXCEPTION_STACK_OVERFLOW && code != EXCEPTION_GUARD_PAGE &&
      code != EXCEPTION_ACCESS_VIOLATION) {
    return nullptr;
  }
  if (record.NumberParameters >= 2) {
    return reinterpret_cast<const void*>(record.ExceptionInformation[1]);
  }
  // An overflow need not give its address, but the handler runs in the guard.
  return code == EXCEPTION_STACK_OVERFLOW ? WEFT_FRAME_ADDRESS() : nullptr;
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
void PrepareThreadForFaults() noexcept {}
bool IsOnSignalStack() noexcept { return false; }

}  // namespace weft::internal::os
