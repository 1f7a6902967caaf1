// What a send or a receive does under its channel's lock. Channel and Select
// share it.
//
// TrySend and TryReceive give whether the transfer has ended: the value moved,
// the move threw, or the channel is closed. They add the peers that they claim
// to `woken`, which the caller unparks once it holds no lock.

#ifndef WEFT_RUNTIME_SYNC_CHANNEL_STEPS_H_
#define WEFT_RUNTIME_SYNC_CHANNEL_STEPS_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "runtime/sync/batching.h"
#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/channel_base.h"
#include "weft/internal/waiter.h"

namespace weft::internal {

// The sizes of values that travel as words.
inline constexpr std::size_t kHalf = sizeof(std::uint32_t);
inline constexpr std::size_t kWord = sizeof(std::uintptr_t);

// Records how a move that `transfer` answers for went, and passes that on.
WEFT_ALWAYS_INLINE bool Record(Transfer& transfer, bool moved) noexcept {
  transfer.result = moved ? Transfer::Result::kMoved : Transfer::Result::kThrew;
  return moved;
}

// Moves the value straight to the receiver, who is untouched if that throws.
WEFT_ALWAYS_INLINE bool ChannelBase::HandOver(Transfer& sender,
                                              Transfer& receiver) noexcept {
  bool moved = true;
  if (word_size_) {
    receiver.word = sender.word;
  } else {
    moved = operations_->move_to_optional(sender.place, receiver.place, sender);
  }
  if (moved) receiver.result = Transfer::Result::kMoved;
  return Record(sender, moved);
}

WEFT_ALWAYS_INLINE void WakeLater(Registration& peer,
                                  Registration*& woken) noexcept {
  peer.next = std::exchange(woken, &peer);
}

WEFT_ALWAYS_INLINE void WakeNow(Registration* woken) noexcept {
  // There is at most one, unless a move threw.
  if (!woken) return;
  Waiter& waiter = *woken->waiter;
  waiter.task && !woken->next ? waiter.worker->Wake(waiter) : UnparkAll(woken);
}

WEFT_ALWAYS_INLINE WaitList& ChannelBase::ListOf(Direction direction) noexcept {
  return direction == Direction::kSend ? senders_ : receivers_;
}

WEFT_ALWAYS_INLINE bool ChannelBase::Push(Transfer& sender) noexcept {
  const std::size_t end = first_ + size_;
  const std::size_t index = end < capacity_ ? end : end - capacity_;
  bool moved = true;
  if (word_size_ == kHalf) {
    std::memcpy(slots_ + index * kHalf, &sender.word, kHalf);
  } else if (word_size_) {
    std::memcpy(slots_ + index * kWord, &sender.word, kWord);
  } else {
    moved = operations_->move_to_slot(
        sender.place, slots_ + index * operations_->size, sender);
  }
  if (moved) ++size_;
  return Record(sender, moved);
}

WEFT_ALWAYS_INLINE bool ChannelBase::Pop(Transfer& receiver) noexcept {
  bool moved = true;
  if (word_size_ == kHalf) {
    receiver.word = ToWord(slots_ + first_ * kHalf, kHalf);
  } else if (word_size_) {
    receiver.word = ToWord(slots_ + first_ * kWord, kWord);
  } else {
    moved = operations_->take_from_slot(slots_ + first_ * operations_->size,
                                        receiver.place, receiver);
  }
  if (!Record(receiver, moved)) return false;
  // Starting over keeps a large ring that is seldom full in few pages.
  if (--size_ == 0 || ++first_ == capacity_) first_ = 0;
  return true;
}

WEFT_ALWAYS_INLINE bool ChannelBase::TrySend(Transfer& sender,
                                             Registration*& woken) noexcept {
  if (closed_) {
    sender.result = Transfer::Result::kClosed;
  } else if (auto* receiver = static_cast<Transfer*>(receivers_.ClaimOne())) {
    // After a move that threw, the receiver keeps its place. But if its limit
    // or another arm of its Select tried to claim it meanwhile, they will not
    // try again, so it is woken with its transfer still pending.
    if (!HandOver(sender, *receiver) && receiver->waiter->Unclaim()) {
      receivers_.PushFront(*receiver);
    } else {
      WakeLater(*receiver, woken);
    }
  } else if (size_ < capacity_) {
    Push(sender);
  } else {
    return false;
  }
  return true;
}

WEFT_ALWAYS_INLINE bool ChannelBase::TryReceive(Transfer& receiver,
                                                Registration*& woken) noexcept {
  const bool buffered = size_ > 0;
  if (buffered && !Pop(receiver)) return true;
  // A sender whose move throws is woken with that, and the next one is asked.
  while (auto* sender = static_cast<Transfer*>(senders_.ClaimOne())) {
    WakeLater(*sender, woken);
    if (buffered ? Push(*sender) : HandOver(*sender, receiver)) {
      return true;
    }
  }
  if (buffered) return true;
  if (closed_) receiver.result = Transfer::Result::kClosed;
  return closed_;
}

WEFT_ALWAYS_INLINE bool ChannelBase::Try(Transfer& transfer,
                                         Direction direction,
                                         Registration*& woken) noexcept {
  const bool ended = direction == Direction::kSend
                         ? TrySend(transfer, woken)
                         : TryReceive(transfer, woken);
  if (woken && capacity_ >= kLeastCapacityForBatching) batching_.NoteWake();
  return ended;
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SYNC_CHANNEL_STEPS_H_
