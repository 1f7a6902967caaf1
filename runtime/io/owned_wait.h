// Waiting for a descriptor that a handle owns.

#ifndef WEFT_RUNTIME_IO_OWNED_WAIT_H_
#define WEFT_RUNTIME_IO_OWNED_WAIT_H_

#include <cerrno>
#include <optional>

#include "runtime/io/epoll/epoll_poller.h"
#include "runtime/io/owned_descriptor.h"
#include "runtime/io/self_poll.h"
#include "runtime/io/system.h"
#include "runtime/wait/clock.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

class OwnedWait {
 public:
  // A batch may make `transfer` before it ends the wait.
  OwnedWait(DescriptorId id, IoDirection direction,
            const IoTransfer* transfer = nullptr)
      : id_(id), direction_(direction), transfer_(transfer) {}

  // As EventArm's. Being woken means only that another attempt is worthwhile.
  bool Enlist(Waiter& waiter, Clock::time_point& look_again_at) noexcept;
  bool Leave(Waiter& waiter) noexcept;

  // Both steps, with the parking between them.
  WaitStatus Wait(const WaitLimit& limit);
  // The result of that transfer, or -EAGAIN if none was made.
  long result() const { return entry_ ? entry_->result : -EAGAIN; }

 private:
  const DescriptorId id_;
  const IoDirection direction_;
  const IoTransfer* const transfer_;
  std::optional<IoRegistration> entry_;
  EpollPoller* poller_ = nullptr;
  // These two are for a wait without a poller.
  std::optional<OwnedDescriptor::Use> use_;
  std::optional<SelfPoll> self_poll_;
};

// Waits for the descriptor and calls `attempt`, until that gives something else
// than -EAGAIN. `untried` says that there has been no attempt yet.
template <typename Attempt>
WEFT_ALWAYS_INLINE long RetryAfterWaits(OwnedWait wait, const WaitLimit& limit,
                                        const Attempt& attempt,
                                        bool untried = false) {
  for (;; untried = false) {
    const WaitStatus status = wait.Wait(limit);
    if (wait.result() != -EAGAIN) return wait.result();
    if (status == WaitStatus::kCancelled && !untried) return kCancelled;
    // A busy worker looks at its timers more often than at its descriptors, so
    // even after a timeout this one may have been ready in time.
    const long result = attempt();
    if (result != -EAGAIN) return result;
    if (status != WaitStatus::kOk) return ResultOf(status);
  }
}

// The same, with a first attempt before any wait.
template <typename Attempt>
long Retry(DescriptorId id, IoDirection direction, const WaitLimit& limit,
           const Attempt& attempt) {
  const long result = attempt();
  return result == -EAGAIN ? RetryAfterWaits({id, direction}, limit, attempt)
                           : result;
}

// An attempt for Retry. `call` gets the kind of file, and gives a result.
template <typename Call>
long AttemptOn(DescriptorId id, IoDirection direction, const Call& call) {
  OwnedDescriptor::Use use(id, direction);
  if (!use) return -EBADF;
  const long result = call(use.kind());
  if (result == -EAGAIN) use.NoteExhausted();
  return result;
}

// An attempt that gives 0 if poll reports the descriptor.
inline long AttemptPoll(DescriptorId id, IoDirection direction) {
  return AttemptOn(id, direction, [&](FileKind) {
    return PollNow(id.number, direction) != 0 ? 0 : -EAGAIN;
  });
}

// Sleeps before another attempt, though not past the limit. Gives the limit's
// result.
long Pause(Clock::duration time, const WaitLimit& limit);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_OWNED_WAIT_H_
