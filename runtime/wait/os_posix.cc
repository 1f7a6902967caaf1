#include <pthread.h>

#include <version>

#include "runtime/wait/os.h"

namespace weft::internal::os {

void TestCancel() { pthread_testcancel(); }

// Other C libraries end the thread without unwinding it. The waits of libc++,
// and of libstdc++ before version 12, are noexcept.
bool CancellationRunsDestructors() noexcept {
#if defined(__GLIBC__) && defined(__cpp_exceptions) && _GLIBCXX_RELEASE >= 12
  return true;
#else
  return false;
#endif
}

}  // namespace weft::internal::os
