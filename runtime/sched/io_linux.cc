// Descriptor waits: a task's go to its worker's epoll instance, and a plain
// thread polls.

#include <poll.h>
#include <sys/eventfd.h>

#include <cerrno>
#include <stop_token>
#include <system_error>

#include "runtime/sched/clock.h"
#include "runtime/sched/descriptor_linux.h"
#include "runtime/sched/epoll_linux.h"
#include "runtime/sched/worker.h"
#include "weft/internal/parking.h"
#include "weft/io.h"

namespace weft {
namespace internal {
namespace {

// Looks at the descriptor at least once, whatever the limit.
std::error_code BlockThread(int descriptor, bool writing,
                            const WaitLimit& limit) {
  const bool stoppable =
      limit.stop_token().stop_possible() && limit.Check() == WaitStatus::kOk;
  const Descriptor stop(stoppable ? NewEvent() : -1);
  if (stoppable && stop.get() < 0) return LastError();
  const std::stop_callback cancel(limit.stop_token(), [&] {
    if (stoppable) eventfd_write(stop.get(), 1);
  });
  pollfd descriptors[] = {
      {descriptor, static_cast<short>(writing ? POLLOUT : POLLIN), 0},
      {stop.get(), POLLIN, 0}};
  for (;;) {
    const WaitStatus status = limit.Check();
    const Clock::time_point deadline =
        status == WaitStatus::kOk ? limit.deadline() : WaitLimit::kAtOnce;
    if (PollUntil(descriptors, deadline) < 0 && errno != EINTR) {
      return LastError();
    }
    if (descriptors[0].revents & POLLNVAL || descriptor == stop.get()) {
      return std::make_error_code(std::errc::bad_file_descriptor);
    }
    if (descriptors[0].revents != 0) return {};
    if (status != WaitStatus::kOk) return ErrorOf(status);
  }
}

std::error_code Await(int descriptor, bool writing, const WaitLimit& limit) {
  if (descriptor < 0) {
    return std::make_error_code(std::errc::bad_file_descriptor);
  }
  Worker* worker = Worker::OfTask();
  if (!worker || limit.Check() != WaitStatus::kOk) {
    GiveWay();
    return BlockThread(descriptor, writing, limit);
  }
  const std::error_code error =
      AwaitInEpoll(*worker, descriptor, writing, limit);
  // A busy worker looks at its timers more often than at its descriptors.
  return error == std::errc::timed_out
             ? BlockThread(descriptor, writing, WaitLimit::kAtOnce)
             : error;
}

}  // namespace
}  // namespace internal

std::error_code WaitReadable(int descriptor, const WaitLimit& limit) noexcept {
  return internal::Await(descriptor, /*writing=*/false, limit);
}

std::error_code WaitWritable(int descriptor, const WaitLimit& limit) noexcept {
  return internal::Await(descriptor, /*writing=*/true, limit);
}

}  // namespace weft
