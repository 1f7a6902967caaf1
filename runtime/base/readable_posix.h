#ifndef WEFT_RUNTIME_BASE_READABLE_POSIX_H_
#define WEFT_RUNTIME_BASE_READABLE_POSIX_H_

#include <unistd.h>

#include <cerrno>

#include "runtime/base/errno_saver.h"

namespace weft::internal::os {

// Whether `address` can be read, found out without a signal: the kernel is told
// that a path is there, and says so if it faults.
inline bool IsReadable(const void* address) noexcept {
  const ErrnoSaver errno_saver;
  return access(static_cast<const char*>(address), F_OK) == 0 ||
         errno != EFAULT;
}

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_BASE_READABLE_POSIX_H_
