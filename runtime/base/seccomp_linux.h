// A seccomp filter may kill the process at a call that it does not know, and
// cannot be asked first. So optional calls are made only without a filter.

#ifndef WEFT_RUNTIME_BASE_SECCOMP_LINUX_H_
#define WEFT_RUNTIME_BASE_SECCOMP_LINUX_H_

#include <sys/prctl.h>

#include <cerrno>

#include "runtime/base/errno_saver.h"

namespace weft::internal {

inline bool HasSeccompFilter() noexcept {
  const ErrnoSaver keep_errno;
  const int mode = prctl(PR_GET_SECCOMP, 0, 0, 0, 0);
  // A kernel without filters gives EINVAL. Any other failure is a filter's own.
  return mode < 0 ? errno != EINVAL : mode != 0;
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_SECCOMP_LINUX_H_
