// The part of the Win64 back end that calls the system.

#include <windows.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "weft/arch/arch.h"

namespace weft::arch {

constinit std::atomic<std::uint32_t> internal::weft_arch_tls_index =
    TLS_OUT_OF_INDEXES;

WEFT_OPAQUE void SetThreadWord(void* word) noexcept {
  static const DWORD index = internal::weft_arch_tls_index = TlsAlloc();
  if (!TlsSetValue(index, word)) {
    std::fputs("weft: no thread-local storage is left (TlsAlloc)\n", stderr);
    std::abort();
  }
}

}  // namespace weft::arch

// The handler of the last frame on a stack. It does what the one below a
// thread's entry does, so that a crash reporter installed with
// SetUnhandledExceptionFilter hears of faults on fibers.
extern "C" __attribute__((used)) EXCEPTION_DISPOSITION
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
