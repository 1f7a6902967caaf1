#include "runtime/io/owned_descriptor.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <span>
#include <thread>

#include "runtime/base/errno_saver.h"
#include "runtime/base/process.h"
#include "runtime/io/epoll/epoll_poller.h"
#include "runtime/io/system.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"
#include "weft/blocking.h"
#include "weft/io_handle.h"

namespace weft::internal {
namespace {

// After any of these a short read proves nothing: it may have stopped before
// the end of the stream, an error or urgent data, whose event is already past.
constexpr std::uint32_t kUnusualEvents =
    EPOLLRDHUP | EPOLLPRI | EPOLLHUP | EPOLLERR;
constexpr std::uint32_t kEventsOf[] = {EPOLLIN | EPOLLRDHUP | EPOLLPRI,
                                       EPOLLOUT};

constinit std::atomic<int> highest_number = 0;

}  // namespace

constinit std::atomic<OwnedDescriptor*>
    OwnedDescriptor::pages_[kMostNumbers / kPerPage] = {};
constinit OwnedDescriptor OwnedDescriptor::none_;

OwnedDescriptor* OwnedDescriptor::At(int number) noexcept {
  if (number < 0 || number >= kMostNumbers) return nullptr;
  OwnedDescriptor* page = pages_[number / kPerPage];
  return page ? page + number % kPerPage : nullptr;
}

// The child of a fork keeps its handles, but the callers that were using them
// are gone.
void OwnedDescriptor::ResetAfterFork() {
  std::construct_at(&none_);
  for (int number = 0; number <= highest_number; ++number) {
    OwnedDescriptor* record = At(number);
    if (!record) continue;
    std::construct_at(&record->lock_);
    record->uses_ = 0;
    record->writing_ = false;
    record->closing_.reset();
    record->next_writers_ = {};
    for (Side& side : record->sides_) std::construct_at(&side);
  }
}

std::uint64_t OwnedDescriptor::Key(DescriptorId id) noexcept {
  return kKeyBit | id.generation << 32 | static_cast<std::uint32_t>(id.number);
}

IoResult<DescriptorId> OwnedDescriptor::Own(int number,
                                            FileKind kind) noexcept {
  if (number >= kMostNumbers) return ErrorOf(-EMFILE);
  if (!At(number)) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once,
                 [] { os::AroundFork(nullptr, nullptr, ResetAfterFork); });
    const ErrnoSaver keep_errno;
    auto* page = new (std::nothrow) OwnedDescriptor[kPerPage];
    if (!page) return ErrorOf(-ENOMEM);
    OwnedDescriptor* missing = nullptr;
    if (!pages_[number / kPerPage].compare_exchange_strong(missing, page)) {
      delete[] page;
    }
  }
  for (int highest = highest_number;
       highest < number &&
       !highest_number.compare_exchange_weak(highest, number);) {
  }

  OwnedDescriptor& record = *At(number);
  std::unique_lock guard(record.lock_);
  // The program has closed the last owner's descriptor behind its back.
  if (record.generation_ % 2 == 0) record.EndGeneration(guard), guard.lock();
  record.kind_ = kind;
  return DescriptorId{number, ++record.generation_};
}

IoResult<DescriptorId> OwnedDescriptor::OwnNew(int opened,
                                               FileKind kind) noexcept {
  if (opened < 0) return ErrorOf(opened);
  IoResult<DescriptorId> id = Own(opened, kind);
  if (!id) CloseDescriptor(opened);
  return id;
}

std::optional<DescriptorId> OwnedDescriptor::Find(int number) noexcept {
  OwnedDescriptor* record = At(number);
  if (!record) return std::nullopt;
  const std::lock_guard guard(record->lock_);
  if (record->generation_ % 2 != 0) return std::nullopt;
  return DescriptorId{number, record->generation_};
}

void OwnedDescriptor::EndGeneration(
    std::unique_lock<SpinLock>& guard) noexcept {
  ++generation_;
  writing_ = false;
  wanted_events_ = 0;
  for (Side& side : sides_) {
    ++side.events;
    side.epoll.store(0, std::memory_order_relaxed);
  }
  Registration* const chains[] = {ClaimAll(sides_[kReading].waiters),
                                  ClaimAll(sides_[kWriting].waiters),
                                  ClaimAll(next_writers_, WaitStatus::kClosed)};
  guard.unlock();
  for (Registration* chain : chains) UnparkAll(chain);
}

std::optional<bool> OwnedDescriptor::BeginClose(DescriptorId id,
                                                EpollId epoll) noexcept {
  std::unique_lock guard(lock_);
  if (generation_ != id.generation) return std::nullopt;
  // Closing does this too, unless a duplicate keeps the file open.
  if (epoll.serial != 0 &&
      (IsWatchedBy(epoll, kReading) || IsWatchedBy(epoll, kWriting))) {
    ControlEpoll(epoll.descriptor, EPOLL_CTL_DEL, id.number, 0, 0);
  }
  // Closing a file may send its contents to a server. Even one that was only
  // read may have been deleted, and closing it then frees its blocks.
  const bool may_block = kind_ >= FileKind::kFile;
  if (!may_block) closing_ = generation_;
  EndGeneration(guard);
  return may_block;
}

template <typename Condition>
void OwnedDescriptor::HoldThreadUntil(const Condition& condition) noexcept {
  // A call on a socket is over in microseconds, but one on a file may not be.
  for (int looks = 0;; ++looks) {
    if (const std::lock_guard guard(lock_); condition()) return;
    const NoCancelScope no_cancel;
    if (looks < 100) {
      std::this_thread::yield();
    } else {
      PollUntil({}, Clock::now() + std::chrono::microseconds(200));
    }
  }
}

int OwnedDescriptor::FinishClose(DescriptorId id) noexcept {
  HoldThreadUntil([&] { return uses_ == 0; });
  const int result = CloseDescriptor(id.number);
  const std::lock_guard guard(lock_);
  if (closing_ == id.generation) closing_.reset();
  return result;
}

void OwnedDescriptor::AwaitClose(DescriptorId id) noexcept {
  HoldThreadUntil([&] { return closing_ != id.generation; });
}

OwnedDescriptor::Enlisted OwnedDescriptor::Enlist(DescriptorId id,
                                                  IoDirection direction,
                                                  IoRegistration& entry,
                                                  EpollId epoll) noexcept {
  const std::lock_guard guard(lock_);
  Side& side = sides_[direction];
  if (generation_ != id.generation || side.events != side.exhausted_at) {
    return Enlisted::kNo;
  }
  side.waiters.PushBack(entry);
  if (epoll.serial == 0) return Enlisted::kUnwatched;
  if (!IsWatchedBy(epoll, direction)) {
    // If it has become ready meanwhile, epoll reports that as an edge.
    wanted_events_ |= kEventsOf[direction];
    if (!SetInEpoll(epoll.descriptor, id.number, wanted_events_ | EPOLLET,
                    Key(id))) {
      return Enlisted::kUnwatched;
    }
    side.epoll.store(epoll.serial, std::memory_order_relaxed);
  }
  return Enlisted::kWatched;
}

void OwnedDescriptor::Leave(IoDirection direction,
                            Registration& entry) noexcept {
  const std::lock_guard guard(lock_);
  sides_[direction].waiters.Leave(entry);
}

void OwnedDescriptor::OnEvent(EpollId from, std::uint64_t key,
                              std::uint32_t events, Claimed& claimed) noexcept {
  const auto number = static_cast<int>(static_cast<std::uint32_t>(key));
  OwnedDescriptor& record = Of({.number = number});
  const std::lock_guard guard(record.lock_);
  if (Key({number, record.generation_}) != key) return;
  if (events & kUnusualEvents && record.kind_ == FileKind::kPlainTcp) {
    record.kind_ = FileKind::kSocket;
  }
  if (!record.IsWatchedBy(from, kReading) &&
      !record.IsWatchedBy(from, kWriting)) {
    // The descriptor has moved to another worker. Anybody who still relies on
    // this instance is woken, and registers again.
    ControlEpoll(from.descriptor, EPOLL_CTL_DEL, number, 0, 0);
    events |= EPOLLIN | EPOLLOUT;
  }
  for (const IoDirection direction : {kReading, kWriting}) {
    if (!(events & (kEventsOf[direction] | EPOLLHUP | EPOLLERR))) continue;
    Side& side = record.sides_[direction];
    ++side.events;
    while (Registration* entry = side.waiters.ClaimOne()) claimed.Add(*entry);
  }
}

WaitStatus OwnedDescriptor::BeginWrite(DescriptorId id,
                                       const WaitLimit& limit) noexcept {
  std::unique_lock guard(lock_);
  if (generation_ != id.generation) return WaitStatus::kClosed;
  if (!std::exchange(writing_, true)) [[likely]] {
    return WaitStatus::kOk;
  }
  ListWaiter waiter(&limit);
  ClaimIfLate(waiter);
  next_writers_.PushBack(waiter);
  guard.unlock();
  return ParkWithLimit(waiter, "another write to the same socket",
                       next_writers_, lock_);
}

void OwnedDescriptor::EndWrite(DescriptorId id) noexcept {
  std::unique_lock guard(lock_);
  if (generation_ != id.generation) return;
  Registration* next = next_writers_.ClaimOne();
  writing_ = next != nullptr;
  guard.unlock();
  if (next) Unpark(*next->waiter);
}

int CheckAdoptable(int number) noexcept {
  if (PrivateDescriptor::Has(number)) return -EBADF;
  if (OwnedDescriptor::Find(number)) return -EBUSY;
  return SystemCall([&] { return fcntl(number, F_GETFD); }) < 0 ? -EBADF : 0;
}

}  // namespace weft::internal

namespace weft {

using internal::OwnedDescriptor;

int IoHandle::descriptor() const noexcept {
  return OwnedDescriptor::Of(id_).IsOpen(id_) ? id_.number : -1;
}

IoResult<void> IoHandle::Close() noexcept {
  // A waiter that this wakes may destroy the handle.
  const internal::DescriptorId id = id_;
  OwnedDescriptor& record = OwnedDescriptor::Of(id);
  const internal::EpollPoller* poller = internal::EpollPoller::OfTask();
  const std::optional<bool> may_block =
      record.BeginClose(id, poller ? poller->id() : internal::EpollId());
  if (!may_block) return record.AwaitClose(id), IoResult<void>();
  const auto finish = [&] { return record.FinishClose(id); };
  const internal::WorkerBase* worker = internal::WorkerOfTask();
  const bool move = *may_block && worker && worker->may_suspend();
  return internal::StatusOf(move ? RunBlocking(finish) : finish());
}

}  // namespace weft
