// The part of a back end for Windows that calls the system.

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

namespace {

constinit std::atomic<internal::AddressCache*> caches = nullptr;

// The caches lead to thread_locals, which MinGW frees in the destructor of a
// pthread key. Keys are destroyed in the order of their making, and by default
// that one comes even before the key that runs the thread_locals' destructors.
// So three are made early: for those destructors, which may switch; to clear
// the caches; and to free the memory. A later key's destructor starts afresh.
class ExitOrder {
 public:
  ExitOrder() {
    __cxa_thread_atexit([](void*) {}, nullptr, &__dso_handle);
    has_key_ = pthread_key_create(&key_, [](void*) {
                 for (auto* cache = caches.load(); cache; cache = cache->next) {
                   TlsSetValue(cache->index, nullptr);
                 }
               }) == 0;
    [[maybe_unused]] static thread_local volatile bool makes_mingws_key;
    makes_mingws_key = true;
  }

  bool ClearCachesAtThreadExit() const {
    return has_key_ && pthread_setspecific(key_, this) == 0;
  }

  // Threads that outlive a FreeLibrary must not call into the unloaded code.
  void Unload() const {
    if (has_key_) pthread_key_delete(key_);
  }

 private:
  pthread_key_t key_;
  bool has_key_;
};

const ExitOrder& TheExitOrder() {
  static const ExitOrder order;
  return order;
}

__attribute__((constructor(200))) void OrderExitEarly() { TheExitOrder(); }
__attribute__((destructor(200))) void UnloadKey() { TheExitOrder().Unload(); }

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
  if (!TheExitOrder().ClearCachesAtThreadExit() ||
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
