// Each worker that needs one has an epoll instance, and sleeps in it. A wait
// arms its descriptor for one event, so nothing is remembered that a close and
// a reuse of the number could make wrong.

#ifndef WEFT_RUNTIME_SCHED_EPOLL_LINUX_H_
#define WEFT_RUNTIME_SCHED_EPOLL_LINUX_H_

#include <system_error>

#include "runtime/sched/worker.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// Parks the task that `worker` is running. The result is as in weft/io.h.
std::error_code AwaitInEpoll(Worker& worker, int descriptor, bool writing,
                             const WaitLimit& limit);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_EPOLL_LINUX_H_
