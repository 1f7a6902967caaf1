#include "runtime/io/epoll/watches.h"

#include <sys/epoll.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/io/owned_descriptor.h"
#include "runtime/io/pauses.h"
#include "runtime/io/system.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/scope_exit.h"
#include "runtime/wait/wait.h"

namespace weft::internal {
namespace {

// Bounds the pause and the processor time that checking for closed descriptors
// costs a worker. With more descriptors than this, they take turns.
constexpr std::size_t kChecksAtOnce = 1024;

// Adds the waiters that can be claimed to the front of `chain`.
void ClaimInto(Registration*& chain, WaitList& list) {
  Registration* claimed = ClaimAll(list);
  Registration** end = &claimed;
  while (*end) end = &(*end)->next;
  *end = std::exchange(chain, nullptr);
  chain = claimed;
}

}  // namespace

struct Watches::Watch {
  std::uint32_t Events() const {
    return (waiters[kReading].empty() ? 0U : EPOLLIN) |
           (waiters[kWriting].empty() ? 0U : EPOLLOUT);
  }
  std::uint64_t Key() const {
    return (std::uint64_t{serial} << 32 | descriptor) &
           ~OwnedDescriptor::kKeyBit;
  }
  bool HasItsInode() const {
    return !number_reused || inode == Inode::Of(descriptor);
  }

  int descriptor;
  // Changes whenever the registration does. An event that another thread has
  // collected but not yet delivered may be about bytes that are read by now.
  std::uint32_t serial;
  bool number_reused;
  Inode inode;
  std::size_t users = 0;  // Includes tasks that are woken but have not run.
  bool ended = false;     // It is deleted, or the number has lost its file.
  WaitList waiters[2] = {};
};

Watches::~Watches() {
  for (std::size_t i = 0; i < table_size_; ++i) delete table_[i];
}

void Watches::Unlock() {
  Registration* woken = std::exchange(woken_, nullptr);
  lock_.unlock();
  UnparkAll(woken);
}

Watches::Watch* Watches::Find(int descriptor) const {
  const auto index = static_cast<std::size_t>(descriptor);
  return index < table_size_ ? table_[index] : nullptr;
}

bool Watches::MakeRoomFor(int descriptor) {
  const auto index = static_cast<std::size_t>(descriptor);
  if (index < table_size_) return true;
  const std::size_t size = std::bit_ceil(index + 1);
  std::unique_ptr<Watch*[]> table(new (std::nothrow) Watch*[size]());
  if (!table) return false;
  std::copy_n(table_.get(), table_size_, table.get());
  table_ = std::move(table);
  table_size_ = size;
  return true;
}

Watches::Watch* Watches::Add(int descriptor, std::uint32_t events) {
  const ErrnoSaver keep_errno;
  const std::optional<Inode> inode = Inode::Of(descriptor);
  if (!inode || !MakeRoomFor(descriptor)) return nullptr;
  Watch*& slot = table_[descriptor];
  std::unique_ptr<Watch> watch(new (std::nothrow) Watch{
      descriptor, ++last_serial_, /*number_reused=*/slot != nullptr, *inode});
  if (!watch ||
      !SetInEpoll(epoll_, descriptor, events | EPOLLONESHOT, watch->Key())) {
    return nullptr;
  }
  // Otherwise its last user deletes it.
  if (slot && slot->users == 0) delete slot;
  return slot = watch.release();
}

void Watches::End(Watch& watch) {
  watch.ended = true;
  for (WaitList& list : watch.waiters) ClaimInto(woken_, list);
}

// Asks for one more event, for the present waiters and for `more_events`. If
// the number has lost its file, ends their waits instead and gives false.
bool Watches::Rearm(Watch& watch, std::uint32_t more_events) {
  if (watch.ended) return false;
  watch.serial = ++last_serial_;
  const std::uint32_t events = watch.Events() | more_events | EPOLLONESHOT;
  if (ControlEpoll(epoll_, EPOLL_CTL_MOD, watch.descriptor, events,
                   watch.Key()) != 0 ||
      !watch.HasItsInode()) {
    End(watch);
  }
  return !watch.ended;
}

Watches::Watch* Watches::Enlist(int descriptor, IoDirection direction,
                                Registration& entry) noexcept {
  static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT);
  lock_.lock();
  const ScopeExit unlock([this] { Unlock(); });
  // Asked under the lock, so that this cannot follow a handle's Forget.
  if (OwnedDescriptor::Find(descriptor)) return nullptr;
  Watch* watch = Find(descriptor);
  if (!watch || !Rearm(*watch, PollEvents(direction))) {
    watch = Add(descriptor, PollEvents(direction));
    if (!watch) return nullptr;
  }
  watch->waiters[direction].PushBack(entry);
  ++watch->users;
  waits_.store(waits_ + 1, std::memory_order_relaxed);
  check_pauses_ = kCloseChecks;
  return watch;
}

bool Watches::StillMeansItsFile(Watch& watch) {
  if (watch.ended || watch.users > 0) return Rearm(watch);
  // Sockets and pipes stay registered, which makes their next wait much
  // cheaper. Other files may share an inode, so one that came back to its
  // number could not be told from its successor.
  if (watch.inode.type == S_IFSOCK && watch.number_reused) {
    return watch.HasItsInode();
  }
  if (watch.inode.type == S_IFSOCK || watch.inode.type == S_IFIFO) {
    return Rearm(watch);
  }
  watch.ended = true;
  return ControlEpoll(epoll_, EPOLL_CTL_DEL, watch.descriptor, 0, 0) == 0 &&
         watch.HasItsInode();
}

bool Watches::Leave(Watch& watch, IoDirection direction,
                    Registration& entry) noexcept {
  lock_.lock();
  const ScopeExit unlock([this] { Unlock(); });
  if (entry.waiter->winner != &entry) watch.waiters[direction].Leave(entry);
  --watch.users;
  waits_.store(waits_ - 1, std::memory_order_relaxed);
  const bool same_file = StillMeansItsFile(watch);
  if (watch.users == 0 && Find(watch.descriptor) != &watch) delete &watch;
  return same_file;
}

void Watches::OnEvent(std::uint64_t key, std::uint32_t events) noexcept {
  lock_.lock();
  Watch* watch = Find(static_cast<int>(key));
  if (watch && watch->Key() == key) {
    if (events & ~EPOLLOUT) ClaimInto(woken_, watch->waiters[kReading]);
    if (events & ~EPOLLIN) ClaimInto(woken_, watch->waiters[kWriting]);
    // The event has disarmed the registration for both directions.
    if (watch->Events() != 0) Rearm(*watch);
  }
  Unlock();
}

void Watches::Forget(int descriptor) noexcept {
  lock_.lock();
  if (Watch* watch = Find(descriptor)) End(*watch);
  Unlock();
}

// A worker that is awake anyway checks after the shortest pause.
bool Watches::CheckForClosedIfDue(Clock::time_point now) noexcept {
  if (waits_.load(std::memory_order_relaxed) == 0) return false;
  lock_.lock();
  const ScopeExit unlock([this] { Unlock(); });
  if (now < checked_at_ + kCloseChecks.next) return false;
  checked_at_ = now;
  for (std::size_t checks = 0; next_to_check_ < table_size_; ++next_to_check_) {
    Watch* watch = table_[next_to_check_];
    if (!watch || watch->users == 0) continue;
    if (checks++ == kChecksAtOnce) return true;
    Rearm(*watch);
  }
  next_to_check_ = 0;
  check_pauses_.Take();
  return true;
}

Clock::time_point Watches::next_check() noexcept {
  if (waits_.load(std::memory_order_relaxed) == 0) return kNever;
  const std::lock_guard guard(lock_);
  return checked_at_ + (next_to_check_ > 0 ? kCloseChecks : check_pauses_).next;
}

}  // namespace weft::internal
