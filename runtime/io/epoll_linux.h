// A worker opens an epoll instance at its first descriptor wait, and sleeps in
// it from then on.
//
// epoll identifies a registration by the number together with the open file, so
// changing it fails once the number is closed or means another file. Each task
// makes such a call as it begins to wait and again as it resumes, and so never
// reports another file as ready.
//
// One case gets past that. A duplicate may keep an earlier file of the number
// open, and with it its registration, and dup2 may bring that file back. So for
// a number that has been used before, the inodes are compared as well.

#ifndef WEFT_RUNTIME_IO_EPOLL_LINUX_H_
#define WEFT_RUNTIME_IO_EPOLL_LINUX_H_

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

#endif  // WEFT_RUNTIME_IO_EPOLL_LINUX_H_
