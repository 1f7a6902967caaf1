// The thread word of targets whose compilers have fast thread-local storage.

#include "weft/arch/arch.h"

extern "C" {
// Initial-exec, so that the inline readers need no call in a shared library.
WEFT_API __attribute__((used, tls_model("initial-exec")))  //
thread_local void* weft_arch_thread_word = nullptr;
}

namespace weft::arch {

WEFT_OPAQUE void SetThreadWord(void* word) noexcept {
  weft_arch_thread_word = word;
}

namespace internal {

WEFT_API WEFT_OPAQUE void* ReadThreadWord() noexcept {
  asm volatile("");
  return weft_arch_thread_word;
}

}  // namespace internal
}  // namespace weft::arch
