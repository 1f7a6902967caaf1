// Descriptor waits. A task waits in its worker's epoll instance. A plain thread
// blocks in poll, and a task that epoll cannot serve polls between sleeps.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <optional>
#include <stop_token>
#include <system_error>

#include "runtime/base/errno_saver.h"
#include "runtime/fiber/other_copies.h"
#include "runtime/io/descriptor_linux.h"
#include "runtime/io/epoll_linux.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"
#include "weft/internal/waiter.h"
#include "weft/io.h"

namespace weft {
namespace internal {
namespace {

// Remembers which file a number means. The inode is enough for a socket. Other
// files may share theirs, so they are also registered with an epoll instance,
// if one can be opened, which knows the open file itself.
class FileIdentity {
 public:
  explicit FileIdentity(int descriptor)
      : descriptor_(descriptor),
        inode_(Inode::Of(descriptor)),
        epoll_(inode_ && inode_->type != S_IFSOCK ? OpenEpoll() : -1),
        registered_(epoll_ && Control(EPOLL_CTL_ADD)) {}

  bool Unchanged() const {
    return inode_ && inode_ == Inode::Of(descriptor_) &&
           (!registered_ || Control(EPOLL_CTL_MOD));
  }

 private:
  bool Control(int operation) const {
    epoll_event nothing = {};
    return epoll_ctl(epoll_.get(), operation, descriptor_, &nothing) == 0;
  }

  const int descriptor_;
  const std::optional<Inode> inode_;
  const OwnDescriptor epoll_;
  const bool registered_;
};

// Calls `pause` until the descriptor is ready, is lost, or the limit is
// reached. The limit is read before the descriptor, so that one which was ready
// in time never times out.
template <typename Pause>
std::error_code PollBetweenPauses(int descriptor, short events,
                                  const WaitLimit& limit, Pause pause) {
  const FileIdentity file(descriptor);
  for (;;) {
    pause();
    const WaitStatus status = limit.Check();
    const bool ready = PollNow(descriptor, events) != 0;
    if (!file.Unchanged()) return WaitResult(status, /*same_file=*/false);
    if (ready) return {};
    if (status != WaitStatus::kOk) return WaitResult(status, true);
  }
}

std::error_code BlockThread(int descriptor, short events,
                            const WaitLimit& limit) {
  RefuseTaskOfAnotherCopy();
  // If this cannot be opened, a stop is noticed only after a period.
  const OwnDescriptor stop(limit.stop_token().stop_possible() ? OpenEvent()
                                                              : -1);
  const std::stop_callback on_stop(limit.stop_token(), [&] {
    if (stop) SignalEvent(stop.get());
  });
  pollfd entries[] = {{descriptor, events, 0}, {stop.get(), POLLIN, 0}};
  return PollBetweenPauses(descriptor, events, limit, [&] {
    const Clock::time_point end =
        std::min(limit.deadline(), Clock::now() + kCloseCheckPeriod);
    // If the kernel refuses even to poll, this must not spin.
    if (PollUntil(entries, end) < 0 && errno != EINTR) PollUntil({}, end);
  });
}

// Needs no descriptor of its own, so it works at the process's limit.
std::error_code PollFromTask(int descriptor, short events,
                             const WaitLimit& limit) {
  constexpr std::chrono::microseconds kFirstPause{250}, kLongestPause{16'000};
  const PinScope pin(*Worker::Current()->current);
  std::chrono::microseconds pause = kFirstPause;
  return PollBetweenPauses(descriptor, events, limit, [&] {
    Waiter waiter(&limit);
    if (ClaimIfLate(waiter)) return GiveWay();
    ParkUntil(std::min(limit.deadline(), Clock::now() + pause), waiter,
              "a descriptor");
    pause = std::min(2 * pause, kLongestPause);
  });
}

std::error_code Await(int descriptor, short events, const WaitLimit& limit) {
  const std::error_code bad = WaitResult(WaitStatus::kOk, /*same_file=*/false);
  Worker* worker = Worker::OfTask();
  if (worker && descriptor >= 0) {
    if (auto result = AwaitInEpoll(*worker, descriptor, events, limit)) {
      return *result;
    }
  }
  const WaitStatus status = limit.Check();
  const short ready = descriptor < 0 || OwnDescriptor::Has(descriptor)
                          ? POLLNVAL
                          : PollNow(descriptor, events);
  const bool late = status != WaitStatus::kOk;
  if (ready & POLLNVAL) {
    if (late) GiveWay();
    return bad;
  }
  // This covers regular files, which epoll refuses and poll calls always ready.
  if (ready && !(late && worker)) return {};
  if (worker) return PollFromTask(descriptor, events, limit);
  return late ? WaitResult(status, /*same_file=*/true)
              : BlockThread(descriptor, events, limit);
}

std::error_code AwaitKeepingErrno(int descriptor, short events,
                                  const WaitLimit& limit) {
  const ErrnoSaver keep_errno;  // A task stays on its thread in these waits.
  return AsCancellationPoint([&] { return Await(descriptor, events, limit); });
}

}  // namespace
}  // namespace internal

std::error_code WaitReadable(int descriptor, const WaitLimit& limit) {
  return internal::AwaitKeepingErrno(descriptor, POLLIN, limit);
}

std::error_code WaitWritable(int descriptor, const WaitLimit& limit) {
  return internal::AwaitKeepingErrno(descriptor, POLLOUT, limit);
}

}  // namespace weft
