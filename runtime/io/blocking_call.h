#ifndef WEFT_RUNTIME_IO_BLOCKING_CALL_H_
#define WEFT_RUNTIME_IO_BLOCKING_CALL_H_

#include "runtime/io/system.h"
#include "weft/blocking.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// Gives the result of `call`, which runs on a blocking thread if the caller is
// a task. If the limit comes before it has started, gives the limit's result.
template <typename Call>
long BlockingCall(const WaitLimit& limit, const Call& call) {
  long result = 0;
  const WaitStatus status = weft::RunBlocking([&] { result = call(); }, limit);
  return status == WaitStatus::kOk ? result : ResultOf(status);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_BLOCKING_CALL_H_
