#include <cstddef>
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
    : operations_(&operations),
      capacity_(capacity),
      slots_(static_cast<std::byte*>(slots)) {}

bool ChannelBase::EndOrKeepLock(Transfer& transfer) noexcept {
  return EndOrKeepLock(transfer, transfer.direction);
}

template <Direction kDirection>
WEFT_ALWAYS_INLINE PendingSwitch ChannelBase::Begin(Transfer& transfer,
                                                    WaiterRoom& room) noexcept {
  RescheduleIfDue();
  if (EndOrKeepLock(transfer, kDirection)) return {};
  transfer.waiter = std::construct_at(&room.waiter, nullptr);
  ListOf(kDirection).PushBack(transfer);
  lock_.unlock();
  return BeginPark(room.waiter, WhatIsAwaited(kDirection));
}

PendingSwitch ChannelBase::BeginSend(Transfer& sender,
                                     WaiterRoom& room) noexcept {
  return Begin<Direction::kSend>(sender, room);
}

PendingSwitch ChannelBase::BeginReceive(Transfer& receiver,
                                        WaiterRoom& room) noexcept {
  return Begin<Direction::kReceive>(receiver, room);
}

WaitStatus ChannelBase::Complete(Transfer& transfer,
                                 const WaitLimit& limit) noexcept {
  RescheduleIfDue();
  if (EndOrKeepLock(transfer)) return StatusOf(transfer);
  if (const WaitStatus reached = limit.Check(); reached != WaitStatus::kOk) {
    lock_.unlock();
    GiveWay();
    return reached;
  }
  Waiter waiter(&limit);
  transfer.waiter = &waiter;
  ListOf(transfer.direction).PushBack(transfer);
  lock_.unlock();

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
  if (EndOrKeepLock(transfer)) return StatusOf(transfer);
  lock_.unlock();
  return WaitStatus::kTimedOut;
}

bool ChannelBase::CompleteOrEnlist(Transfer& transfer,
                                   Waiter& waiter) noexcept {
  if (EndOrKeepLock(transfer)) return false;
  transfer.waiter = &waiter;
  ListOf(transfer.direction).PushBack(transfer);
  lock_.unlock();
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
