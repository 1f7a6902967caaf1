// The part of the Win64 back end that calls the system.

#include <pthread.h>
#include <windows.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "weft/arch/arch.h"

extern "C" {
int __cxa_thread_atexit(void (*destroy)(void*), void* object, void* module);
extern void* __dso_handle;
}

namespace weft::arch {

constinit std::atomic<std::uint32_t> internal::weft_arch_tls_index =
    TLS_OUT_OF_INDEXES;

namespace {

// The word leads to thread_locals, which MinGW frees in the destructor of a
// pthread key. Keys are destroyed in the order of their making, and by default
// that one comes even before the key that runs the thread_locals' destructors.
// So three are made early: for those destructors, which may switch; to clear
// the word; and to free the memory. A later key's destructor starts afresh.
class Slot {
 public:
  Slot() {
    __cxa_thread_atexit([](void*) {}, nullptr, &__dso_handle);
    internal::weft_arch_tls_index = TlsAlloc();
    has_key_ = pthread_key_create(&key_, [](void*) {
                 TlsSetValue(internal::weft_arch_tls_index, nullptr);
               }) == 0;
    [[maybe_unused]] static thread_local volatile bool makes_mingws_key;
    makes_mingws_key = true;
  }

  bool Set(void* word) const {
    return has_key_ && TlsSetValue(internal::weft_arch_tls_index, word) &&
           pthread_setspecific(key_, word) == 0;
  }

  // Threads that outlive a FreeLibrary must not call into the unloaded code.
  void Unload() const {
    if (has_key_) pthread_key_delete(key_);
  }

 private:
  pthread_key_t key_;
  bool has_key_;
};

const Slot& TheSlot() {
  static const Slot slot;
  return slot;
}

__attribute__((constructor(200))) void MakeSlotEarly() { TheSlot(); }
__attribute__((destructor(200))) void UnloadSlot() { TheSlot().Unload(); }

}  // namespace

WEFT_OPAQUE void SetThreadWord(void* word) noexcept {
  if (!TheSlot().Set(word)) {
    std::fputs("weft: no thread-local storage is left\n", stderr);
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
