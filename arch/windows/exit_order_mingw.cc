#include <pthread.h>

#include "arch/windows/exit_order.h"

extern "C" {
int __cxa_thread_atexit(void (*destroy)(void*), void* object, void* module);
extern void* __dso_handle;
}

namespace weft::arch::internal {
namespace {

// MinGW frees thread_locals in the destructor of a pthread key. Keys are
// destroyed in the order of their making, and by default that one comes even
// before the key that runs the thread_locals' destructors. So three are made
// early: for those destructors, which may switch; for the function; and to free
// the memory. A later key's destructor starts afresh.
class ExitOrder {
 public:
  ExitOrder() {
    __cxa_thread_atexit([](void*) {}, nullptr, &__dso_handle);
    has_key_ = pthread_key_create(&key_, [](void* function) {
                 reinterpret_cast<void (*)()>(function)();
               }) == 0;
    [[maybe_unused]] static thread_local volatile bool makes_mingws_key;
    makes_mingws_key = true;
  }

  bool Call(void (*function)()) const {
    return has_key_ &&
           pthread_setspecific(key_, reinterpret_cast<void*>(function)) == 0;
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

bool CallBeforeThreadLocalsAreFreed(void (*function)()) noexcept {
  return TheExitOrder().Call(function);
}

}  // namespace weft::arch::internal
