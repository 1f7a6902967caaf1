#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include "runtime/sync/channel_steps.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/channel_base.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {
namespace {

constexpr const char* WhatIsAwaited(Direction direction) {
  return direction == Direction::kSend ? "room in a channel"
                                       : "a value from a channel";
}

// For a transfer that has ended. If it threw, the caller rethrows.
WaitStatus StatusOf(const Transfer& transfer) {
  return transfer.result == Transfer::Result::kClosed ? WaitStatus::kClosed
                                                      : WaitStatus::kOk;
}

// If the waiter is another thread's, its cache misses then overlap that of the
// transfer which points to it.
WEFT_ALWAYS_INLINE void Prefetch(const Waiter* waiter) {
  const auto first = reinterpret_cast<std::uintptr_t>(waiter);
  WEFT_PREFETCH_FOR_WRITE(waiter);
  WEFT_PREFETCH_FOR_WRITE(reinterpret_cast<void*>(first + sizeof(Waiter) - 1));
}

Registration* FailAll(WaitList& list) {
  Registration* chain = ClaimAll(list, WaitStatus::kClosed);
  for (Registration* entry = chain; entry; entry = entry->next) {
    static_cast<Transfer*>(entry)->result = Transfer::Result::kClosed;
  }
  return chain;
}

}  // namespace

ChannelBase::ChannelBase(const ValueOperations& operations, void* slots,
                         std::size_t capacity) noexcept
    : word_size_(static_cast<std::uint8_t>(
          operations.travels_as_word ? operations.size : 0)),
      operations_(&operations),
      capacity_(capacity),
      slots_(static_cast<std::byte*>(slots)) {}

// Peers are woken before the caller enlists, because waking a coroutine runs
// code that may wait, and a task can be in only one wait at a time.
template <Direction kDirection>
WEFT_NOINLINE bool ChannelBase::EndSlowlyOrKeepLock(Transfer& transfer,
                                                    bool holds_lock) noexcept {
  if (!holds_lock) lock_.lock();
  Prefetch(latest_waiter_);
  for (;; lock_.lock()) {
    Registration* woken = nullptr;
    const bool ended = Try(transfer, kDirection, woken);
    if (!ended && !woken) return false;
    lock_.unlock();
    WakeNow(woken);
    if (ended) return true;
  }
}

// Moving a word into or out of the buffer takes no call, and nor does finding
// that the transfer must wait. The other cases are tail calls, so that no
// register has to be saved.
template <Direction kDirection>
WEFT_ALWAYS_INLINE bool ChannelBase::EndQuicklyOrKeepLock(
    Transfer& transfer) noexcept {
  constexpr bool kSends = kDirection == Direction::kSend;
  if (!lock_.try_lock()) [[unlikely]] {
    return EndSlowlyOrKeepLock<kDirection>(transfer, /*holds_lock=*/false);
  }
  const bool only_buffer_counts =
      (kSends ? receivers_ : senders_).empty() && !closed_;
  if (only_buffer_counts && (kSends ? size_ == capacity_ : size_ == 0)) {
    return false;
  }
  if (!only_buffer_counts || !word_size_) {
    return EndSlowlyOrKeepLock<kDirection>(transfer, /*holds_lock=*/true);
  }
  kSends ? Push(transfer) : Pop(transfer);
  lock_.unlock();
  return true;
}

bool ChannelBase::SendOrKeepLock(Transfer& sender) noexcept {
  return EndQuicklyOrKeepLock<Direction::kSend>(sender);
}

bool ChannelBase::ReceiveOrKeepLock(Transfer& receiver) noexcept {
  return EndQuicklyOrKeepLock<Direction::kReceive>(receiver);
}

// Called with the lock held, and otherwise as EndOrKeepLock.
WEFT_NOINLINE bool ChannelBase::PauseAndRetry(Transfer& transfer) noexcept {
  batching_.Pause(lock_, size_);
  lock_.unlock();
  return EndOrKeepLock(transfer, transfer.direction);
}

WEFT_ALWAYS_INLINE void ChannelBase::EnlistAndUnlock(Transfer& transfer,
                                                     Waiter& waiter) noexcept {
  latest_waiter_ = transfer.waiter = &waiter;
  ListOf(transfer.direction).PushBack(transfer);
  lock_.unlock();
}

// Called with the lock held. The transfer has its result after the switch.
PendingSwitch ChannelBase::BeginWait(Transfer& transfer,
                                     WaiterRoom& room) noexcept {
  if (batching_.ShouldPause() && PauseAndRetry(transfer)) return {};
  const char* what = WhatIsAwaited(transfer.direction);
  EnlistAndUnlock(transfer, *std::construct_at(&room.waiter, nullptr));
  return BeginPark(room.waiter, what);
}

WaitStatus ChannelBase::Complete(Transfer& transfer,
                                 const WaitLimit& limit) noexcept {
  RescheduleIfDue();
  if (EndOrKeepLock(transfer, transfer.direction)) return StatusOf(transfer);
  if (const WaitStatus reached = limit.Check(); reached != WaitStatus::kOk) {
    lock_.unlock();
    GiveWay();
    return reached;
  }
  if (batching_.ShouldPause() && PauseAndRetry(transfer)) {
    return StatusOf(transfer);
  }
  Waiter waiter(&limit);
  EnlistAndUnlock(transfer, waiter);

  const NoCancelScope no_cancel(!waiter.task);
  ParkUntil(limit.deadline(), waiter, WhatIsAwaited(transfer.direction));
  if (transfer.result != Transfer::Result::kPending) return StatusOf(transfer);
  if (GaveUp(waiter)) {
    Leave(transfer);
    return waiter.status();
  }
  // The limit was reached during a sender's move that threw.
  return limit.stop_token().stop_requested() ? WaitStatus::kCancelled
                                             : WaitStatus::kTimedOut;
}

WaitStatus ChannelBase::TryComplete(Transfer& transfer) noexcept {
  if (EndOrKeepLock(transfer, transfer.direction)) return StatusOf(transfer);
  lock_.unlock();
  return WaitStatus::kTimedOut;
}

bool ChannelBase::CompleteOrEnlist(Transfer& transfer,
                                   Waiter& waiter) noexcept {
  if (EndOrKeepLock(transfer, transfer.direction)) return false;
  EnlistAndUnlock(transfer, waiter);
  return true;
}

void ChannelBase::Leave(Transfer& transfer) noexcept {
  const std::lock_guard guard(lock_);
  ListOf(transfer.direction).Leave(transfer);
}

void ChannelBase::Close() noexcept {
  lock_.lock();
  closed_ = true;
  Registration* senders = FailAll(senders_);
  Registration* receivers = FailAll(receivers_);
  lock_.unlock();
  UnparkAll(senders);
  UnparkAll(receivers);
}

bool ChannelBase::closed() const noexcept {
  const std::lock_guard guard(lock_);
  return closed_;
}

std::size_t ChannelBase::size() const noexcept {
  const std::lock_guard guard(lock_);
  return size_;
}

void* ChannelBase::Dismantle() noexcept {
  RequireNoWaiters(senders_, lock_, "Channel");
  RequireNoWaiters(receivers_, lock_, "Channel");
  // Tasks may still use a static channel while the process exits, so they must
  // not be able to reach the buffer once it is freed.
  lock_.lock();
  const std::size_t size = std::exchange(size_, 0);
  const std::size_t capacity = std::exchange(capacity_, 0);
  lock_.unlock();
  for (std::size_t i = 0; operations_->destroy && i < size; ++i) {
    operations_->destroy(slots_ + (first_ + i) % capacity * operations_->size);
  }
  return slots_;
}

}  // namespace weft::internal
