#ifndef WEFT_RUNTIME_BASE_NO_CANCEL_SCOPE_H_
#define WEFT_RUNTIME_BASE_NO_CANCEL_SCOPE_H_

#include "runtime/base/process.h"

namespace weft::internal {

// Holds back pthread_cancel for the calling thread. A request stays pending.
class NoCancelScope {
 public:
  explicit NoCancelScope(bool active = true)
      : restore_(active && os::SetCancellable(false)) {}
  NoCancelScope(const NoCancelScope&) = delete;
  NoCancelScope& operator=(const NoCancelScope&) = delete;
  ~NoCancelScope() {
    if (restore_) os::SetCancellable(true);
  }

 private:
  const bool restore_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_NO_CANCEL_SCOPE_H_
