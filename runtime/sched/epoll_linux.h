// A worker opens an epoll instance at its first descriptor wait, and sleeps in
// it from then on.
//
// A descriptor is registered only while tasks wait for it. epoll identifies a
// registration by the number together with the open file, so changing or
// deleting it fails once the number is closed or means another file. Each task
// makes such a call as it resumes, and so never reports another file as ready.

#ifndef WEFT_RUNTIME_SCHED_EPOLL_LINUX_H_
#define WEFT_RUNTIME_SCHED_EPOLL_LINUX_H_

#include <optional>
#include <system_error>

#include "runtime/sched/worker.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// Parks the task that `worker` is running, for POLLIN or POLLOUT. The result is
// as in weft/io.h, or empty if epoll cannot watch the descriptor.
std::optional<std::error_code> AwaitInEpoll(Worker& worker, int descriptor,
                                            short events,
                                            const WaitLimit& limit);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_EPOLL_LINUX_H_
