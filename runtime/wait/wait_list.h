// The operations of a WaitList, each of which needs its owner's lock.
// weft/internal/waiter.h describes the protocol.

#ifndef WEFT_RUNTIME_WAIT_WAIT_LIST_H_
#define WEFT_RUNTIME_WAIT_WAIT_LIST_H_

#include "weft/arch/attributes.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

inline bool WaitList::empty() const noexcept { return first_ == nullptr; }

// Whether no waiter will touch the list again.
inline bool WaitList::unused() const noexcept {
  return empty() && (dropped_tasks_ | dropped_others_) == 0;
}

inline bool WaitList::awaits_task() const noexcept {
  return dropped_tasks_ > 0;
}

inline Registration& WaitList::front() const noexcept { return *first_; }

inline void WaitList::PushBack(Registration& entry) noexcept {
  if (!first_) {
    first_ = entry.next = entry.previous = &entry;
    return;
  }
  entry.next = first_;
  entry.previous = first_->previous;
  first_->previous = entry.previous->next = &entry;
}

inline void WaitList::PushFront(Registration& entry) noexcept {
  PushBack(entry);
  first_ = &entry;
}

// Takes out the first registration, or drops it and gives null if its waiter
// cannot be claimed.
WEFT_ALWAYS_INLINE Registration* WaitList::ClaimFront(
    WaitStatus status) noexcept {
  Registration* entry = first_;
  Unlink(*entry);
  if (entry->waiter->Claim(status, entry)) return entry;
  ExpectLeave(*entry);
  return nullptr;
}

// Takes out the first registration whose waiter can be claimed, or gives null.
// It drops those before it, so that each is passed over only once.
WEFT_ALWAYS_INLINE Registration* WaitList::ClaimOne(
    WaitStatus status) noexcept {
  while (!empty()) {
    if (Registration* entry = ClaimFront(status)) return entry;
  }
  return nullptr;
}

// Keeps the list in use until Leave is called for an entry that is out of it.
inline void WaitList::ExpectLeave(Registration& entry) noexcept {
  entry.previous = nullptr;
  ++(entry.waiter->task ? dropped_tasks_ : dropped_others_);
}

// For a registration that did not win, whether or not it has been dropped.
inline void WaitList::Leave(Registration& entry) noexcept {
  if (entry.previous) return Unlink(entry);
  --(entry.waiter->task ? dropped_tasks_ : dropped_others_);
}

inline void WaitList::Unlink(Registration& entry) noexcept {
  if (entry.next == &entry) {
    first_ = nullptr;
    return;
  }
  if (first_ == &entry) first_ = entry.next;
  entry.previous->next = entry.next;
  entry.next->previous = entry.previous;
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_WAIT_WAIT_LIST_H_
