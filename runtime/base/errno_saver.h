#ifndef WEFT_RUNTIME_BASE_ERRNO_SAVER_H_
#define WEFT_RUNTIME_BASE_ERRNO_SAVER_H_

#include <cerrno>

namespace weft::internal {

// Puts errno back at the end of a scope, which must not span a switch. A system
// call may fail on the way even when Weft's own call succeeds.
class ErrnoSaver {
 public:
  ErrnoSaver() noexcept = default;
  ErrnoSaver(const ErrnoSaver&) = delete;
  ErrnoSaver& operator=(const ErrnoSaver&) = delete;
  ~ErrnoSaver() { errno = saved_; }

 private:
  const int saved_ = errno;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_ERRNO_SAVER_H_
