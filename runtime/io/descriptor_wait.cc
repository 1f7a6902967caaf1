// Waits for a descriptor that is given by its number. There are three ways: as
// for a Socket if a handle owns it; else in the worker's epoll instance; and
// where that cannot serve, by polling.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <new>
#include <optional>
#include <system_error>

#include "runtime/io/epoll/epoll_poller.h"
#include "runtime/io/epoll/watches.h"
#include "runtime/io/owned_descriptor.h"
#include "runtime/io/owned_wait.h"
#include "runtime/io/pauses.h"
#include "runtime/io/self_poll.h"
#include "runtime/io/system.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/scope_exit.h"
#include "runtime/wait/wait.h"
#include "weft/internal/descriptor_arm.h"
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
    return ControlEpoll(epoll_.get(), operation, descriptor_, 0, 0) == 0;
  }

  const int descriptor_;
  const std::optional<Inode> inode_;
  const PrivateDescriptor epoll_;
  const bool registered_;
};

}  // namespace

struct DescriptorArm::State {
  State(int descriptor, IoDirection wanted)
      : number(descriptor),
        direction(wanted),
        owner(OwnedDescriptor::Find(descriptor)),
        lost(descriptor < 0 || PrivateDescriptor::Has(descriptor)) {}

  const int number;
  const IoDirection direction;
  const std::optional<DescriptorId> owner;
  bool lost;

  std::optional<OwnedWait> owned_wait;

  EpollPoller* poller = nullptr;
  Watches::Watch* watch = nullptr;
  std::optional<Registration> entry;

  std::optional<FileIdentity> identity;
  std::optional<SelfPoll> self_poll;
  Pauses close_checks = kCloseChecks;
};

DescriptorArm::DescriptorArm(int descriptor, bool writing) noexcept {
  static_assert(sizeof(State) <= sizeof room_);
  new (room_) State(descriptor, writing ? kWriting : kReading);
}

DescriptorArm::~DescriptorArm() { std::destroy_at(&state()); }

DescriptorArm::State& DescriptorArm::state() const noexcept {
  return *std::launder(reinterpret_cast<State*>(room_));
}

std::error_code DescriptorArm::error() const noexcept {
  if (!state().lost) return {};
  return std::make_error_code(std::errc::bad_file_descriptor);
}

bool DescriptorArm::Ready() noexcept {
  State& s = state();
  if (s.lost) return true;
  if (s.owner) {
    const long result = AttemptPoll(*s.owner, s.direction);
    s.lost = result == -EBADF;
    return result != -EAGAIN;
  }
  // This covers regular files, which epoll refuses and poll calls always ready.
  const short events = PollNow(s.number, s.direction);
  s.lost = (events & POLLNVAL) != 0 || (s.identity && !s.identity->Unchanged());
  return s.lost || events != 0;
}

bool DescriptorArm::Enlist(Waiter& waiter) noexcept {
  State& s = state();
  look_again_at = kNever;
  if (s.lost) return false;
  if (s.owner) {
    if (!s.owned_wait) s.owned_wait.emplace(*s.owner, s.direction);
    while (!Ready()) {
      if (s.owned_wait->Enlist(waiter, look_again_at)) return true;
    }
    return false;
  }

  s.poller = waiter.task && !s.identity ? EpollPoller::OpenForTask() : nullptr;
  // The number may be a closed one that the poller has just taken.
  s.lost = PrivateDescriptor::Has(s.number);
  if (s.poller && !s.lost) {
    s.watch = s.poller->watches().Enlist(s.number, s.direction,
                                         s.entry.emplace(waiter));
    if (s.watch) return s.poller->CountWait(1), true;
  }

  if (Ready()) return false;
  if (!s.identity) s.identity.emplace(s.number), s.self_poll.emplace();
  look_again_at = std::min(s.self_poll->Begin(waiter, s.number, s.direction),
                           Clock::now() + s.close_checks.Take());
  return true;
}

bool DescriptorArm::Leave(Waiter& waiter) noexcept {
  State& s = state();
  if (s.owner) return s.owned_wait->Leave(waiter) && Ready();
  if (!s.watch) return s.self_poll->End() && Ready();
  s.poller->CountWait(-1);
  s.lost |= !s.poller->watches().Leave(*std::exchange(s.watch, nullptr),
                                       s.direction, *s.entry);
  return waiter.winner == &*s.entry;
}

namespace {

std::error_code Await(int descriptor, IoDirection direction,
                      const WaitLimit& limit) {
  RescheduleIfDue();
  for (DescriptorArm arm(descriptor, direction == kWriting);;) {
    Waiter waiter(&limit);
    const bool late = ClaimIfLate(waiter);
    if (!arm.Enlist(waiter)) {
      if (late) GiveWay();
      return arm.error();
    }
    bool ready = false;
    {
      const ScopeExit leave([&] { ready |= arm.Leave(waiter); });
      late ? GiveWay()
           : ParkUntil(std::min(limit.deadline(), arm.look_again_at), waiter,
                       direction == kReading ? "a descriptor to be readable"
                                             : "a descriptor to be writable");
      // A busy worker looks at its timers more often than at its descriptors,
      // so this one may have been ready in time.
      if (late || waiter.status() == WaitStatus::kTimedOut) ready = arm.Ready();
    }
    // A caller may close the descriptor as soon as it has requested a stop.
    if (waiter.status() == WaitStatus::kCancelled && (!ready || arm.error())) {
      return ErrorOf(kCancelled);
    }
    if (ready || arm.error()) return arm.error();
    if (waiter.status() == WaitStatus::kTimedOut &&
        (late || limit.deadline() <= arm.look_again_at)) {
      return ErrorOf(kTimedOut);
    }
  }
}

}  // namespace
}  // namespace internal

std::error_code WaitReadable(int descriptor, const WaitLimit& limit) {
  return internal::AsCancellationPoint(
      [&] { return internal::Await(descriptor, internal::kReading, limit); });
}

std::error_code WaitWritable(int descriptor, const WaitLimit& limit) {
  return internal::AsCancellationPoint(
      [&] { return internal::Await(descriptor, internal::kWriting, limit); });
}

}  // namespace weft
