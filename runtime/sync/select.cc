// Select tries its arms in a random order, and the first that is ready happens.
//
// It keeps the lock of each channel that it has tried. If no arm is ready, it
// therefore enlists in all channels before any peer can see it in one. So a
// Select that looks for a peer is never itself open to a claim: it cannot meet
// itself, and of two Selects that meet, one is waiting and one is looking. From
// then on the waiter's single verdict makes sure that only one arm happens.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include "runtime/sync/channel_steps.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/channel_base.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/selection.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {
namespace {

// Each gives null for an arm of the other kind.
ChannelArm* AsChannel(SelectArm* arm) {
  return arm->uses_channel ? static_cast<ChannelArm*>(arm) : nullptr;
}
EventArm* AsEvent(SelectArm* arm) {
  return arm->uses_channel ? nullptr : static_cast<EventArm*>(arm);
}

}  // namespace

// SplitMix64, on a count that all threads share.
std::uint64_t SharedRandomBits() noexcept {
  constinit static std::atomic<std::size_t> draws = 1;
  std::uint64_t bits = draws.fetch_add(1, std::memory_order_relaxed);
  bits *= 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

// Draws the rest of the order, and leaves out the arms that are not enabled.
// Every order is equally likely: going round from the first arm would favour
// an arm that follows one which is not ready.
WEFT_ALWAYS_INLINE void Selection::OrderTheRest() noexcept {
  for (std::size_t i = 1; i + 1 < arms_.size(); ++i) {
    std::swap(arms_[i], arms_[i + RandomBelow(arms_.size() - i)]);
  }
  std::size_t count = 0;
  for (SelectArm* arm : arms_) {
    if (arm->enabled) arms_[count++] = arm;
  }
  arms_ = arms_.first(count);
}

WEFT_ALWAYS_INLINE void Selection::Unlock() noexcept {
  for (SelectArm* any : arms_) {
    ChannelArm* arm = AsChannel(any);
    if (arm && std::exchange(arm->holds_lock, false)) {
      arm->channel->lock_.unlock();
    }
  }
}

// Takes the lock of each channel once, in the order that all Selects agree on.
WEFT_NOINLINE void Selection::LockInAddressOrder() noexcept {
  const std::less<> less;
  for (const ChannelArm* last = nullptr;;) {
    ChannelArm* next = nullptr;
    for (SelectArm* any : arms_) {
      ChannelArm* arm = AsChannel(any);
      if (arm && (!last || less(last->channel, arm->channel)) &&
          (!next || less(arm->channel, next->channel))) {
        next = arm;
      }
    }
    if (!next) return;
    next->channel->lock_.lock();
    next->holds_lock = true;
    last = next;
  }
}

// Tries the channels among `arms` until one transfer ends, and keeps the locks.
// Waiting for one lock while holding another could deadlock, so a lock that is
// taken, by a peer or for an earlier arm, makes it start over with all of them.
WEFT_ALWAYS_INLINE void Selection::TryChannels(std::span<SelectArm*> arms,
                                               Registration*& woken) noexcept {
  bool holds_all = false;
  for (std::size_t i = 0; i < arms.size();) {
    ChannelArm* arm = AsChannel(arms[i++]);
    if (!arm || (arm->holds_lock && !holds_all)) continue;  // Tried already.
    if (!holds_all && !(arm->holds_lock = arm->channel->lock_.try_lock())) {
      Unlock();
      LockInAddressOrder();
      holds_all = true;
      i = 0;
    } else if (arm->channel->Try(*arm->transfer, arm->transfer->direction,
                                 woken)) {
      chosen_ = arm;
      return;
    }
  }
}

// Ends the selection if it need not wait. Otherwise gives false with the locks
// of all channels held.
WEFT_ALWAYS_INLINE bool Selection::EndOrKeepLocks() noexcept {
  OrderTheRest();
  if (arms_.empty()) {
    status_ = WaitStatus::kClosed;
    return true;
  }
  for (;;) {
    // Events come first, since asking one may take a system call. The first
    // that is ready happens, unless a channel before it in the order is too.
    std::size_t before = 0;
    for (; before < arms_.size(); ++before) {
      EventArm* event = AsEvent(arms_[before]);
      if (!event) continue;
      Unlock();
      if (event->Ready()) {
        chosen_ = event;
        break;
      }
    }
    Registration* woken = nullptr;
    TryChannels(arms_.first(before), woken);
    if (!chosen_ && !woken) return false;
    Unlock();
    WakeNow(woken);
    if (chosen_) return true;
  }
}

WEFT_ALWAYS_INLINE PendingSwitch
Selection::EnlistAndPark(const WaitLimit& limit) noexcept {
  Waiter& waiter = *std::construct_at(&room_.waiter, &limit);
  enlisted_ = true;
  for (SelectArm* any : arms_) {
    if (ChannelArm* arm = AsChannel(any)) {
      arm->transfer->waiter = &waiter;
      arm->channel->ListOf(arm->transfer->direction).PushBack(*arm->transfer);
    }
  }
  Unlock();

  Clock::time_point deadline = limit.deadline();
  for (SelectArm* any : arms_) {
    EventArm* event = AsEvent(any);
    if (!event) continue;
    event->enlisted = event->Enlist(waiter);
    if (!event->enlisted) {
      if (!waiter.Claim(WaitStatus::kOk)) break;
      chosen_ = event;
      return {};
    }
    if (event->look_again_at <= deadline && event->look_again_at != kNever) {
      deadline = event->look_again_at;
      looks_again_ = true;
    }
  }

  static constexpr char kWhat[] = "an arm of a Select";
  if (deadline == kNever && !limit.stop_token().stop_possible()) {
    return BeginPark(waiter, kWhat);
  }
  ParkUntil(deadline, waiter, kWhat);
  return {};
}

// Like a channel's own waits, this is no cancellation point, so that no value
// is lost.
PendingSwitch Selection::Begin(const WaitLimit& limit) noexcept {
  const NoCancelScope no_cancel(!CurrentWorker());
  if (EndOrKeepLocks()) return {};
  status_ = limit.Check();
  if (status_ == WaitStatus::kOk) return EnlistAndPark(limit);
  Unlock();
  GiveWay();
  return {};
}

bool Selection::End() noexcept {
  const NoCancelScope no_cancel(!CurrentWorker());
  Waiter& waiter = room_.waiter;
  for (SelectArm* any : arms_) {
    if (EventArm* event = AsEvent(any)) {
      if (std::exchange(event->enlisted, false) && event->Leave(waiter)) {
        chosen_ = event;
      }
    } else if (ChannelArm* arm = AsChannel(any);
               arm->transfer != waiter.winner) {
      arm->channel->Leave(*arm->transfer);
    } else if (arm->transfer->result != Transfer::Result::kPending) {
      chosen_ = arm;
    }
  }
  enlisted_ = false;
  if (chosen_) return true;
  // With no arm to show for it, a verdict of kOk comes from a sender's move
  // that threw.
  const bool time_of_an_arm = std::exchange(looks_again_, false) &&
                              waiter.status() == WaitStatus::kTimedOut;
  if (time_of_an_arm || !GaveUp(waiter)) return false;
  status_ = waiter.status();
  return true;
}

void Selection::Try() noexcept {
  const NoCancelScope no_cancel(!CurrentWorker());
  if (EndOrKeepLocks()) return;
  Unlock();
  status_ = WaitStatus::kTimedOut;
}

}  // namespace weft::internal
