// The part of a back end for Windows that calls the system.

#include <windows.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "arch/windows/exit_order.h"
#include "weft/arch/arch.h"

namespace weft::arch {

namespace {

constinit std::atomic<internal::AddressCache*> caches = nullptr;

void ClearCaches() {
  for (auto* cache = caches.load(); cache; cache = cache->next) {
    TlsSetValue(cache->index, nullptr);
  }
}

}  // namespace

void internal::AddressCache::Set(void* address) noexcept {
  const DWORD last_error = GetLastError();
  static SRWLOCK lock = SRWLOCK_INIT;
  AcquireSRWLockExclusive(&lock);
  if (index == TLS_OUT_OF_INDEXES) {
    index = TlsAlloc();
    next = caches;
    caches = this;
  }
  ReleaseSRWLockExclusive(&lock);
  if (!CallBeforeThreadLocalsAreFreed(ClearCaches) ||
      !TlsSetValue(index, address)) {
    std::fputs("weft: no thread-local storage is left\n", stderr);
    std::abort();
  }
  SetLastError(last_error);
}

}  // namespace weft::arch

// The handler of the last frame on a stack. It does what the one below a
// thread's entry does, so that a crash reporter installed with
// SetUnhandledExceptionFilter hears of faults on fibers.
extern "C" WEFT_USED EXCEPTION_DISPOSITION
weft_arch_unhandled(EXCEPTION_RECORD* record, void* /*frame*/, CONTEXT* context,
                    void* /*dispatcher*/) {
  EXCEPTION_POINTERS pointers = {record, context};
  const LONG verdict = UnhandledExceptionFilter(&pointers);
  if (verdict == EXCEPTION_EXECUTE_HANDLER) {
    TerminateProcess(GetCurrentProcess(), record->ExceptionCode);
  }
  return verdict == EXCEPTION_CONTINUE_EXECUTION ? ExceptionContinueExecution
                                                 : ExceptionContinueSearch;
}
