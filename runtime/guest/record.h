// What Weft knows about one guest fiber, and how a thread comes to own it.
//
// A guest may stop a thread at any instruction, or call in from a signal
// handler, so nothing here is locked. A thread that wants to change a fiber
// *claims* its record. A claim never waits: while another thread has it, the
// fiber counts as running, and the call is refused.

#ifndef WEFT_RUNTIME_GUEST_RECORD_H_
#define WEFT_RUNTIME_GUEST_RECORD_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/base/sanitizers.h"
#include "runtime/guest/description.h"
#include "runtime/guest/versioned_pointer.h"
#include "weft/arch/attributes.h"
#include "weft/guest_state.h"

namespace weft::guest::internal {

// A fiber's state: one of these, or natively the frame where it is suspended.
enum class Resume : std::uintptr_t {
  kRunning,
  kFinalized,
  kExited,
  kFresh,
  kSuspended,  // In a Machine, which has no host frames.
};

WEFT_ALWAYS_INLINE bool IsSuspended(Resume resume) {
  return resume > Resume::kFresh;
}
WEFT_ALWAYS_INLINE bool IsRunnable(Resume resume) {
  return resume >= Resume::kFresh;
}
WEFT_ALWAYS_INLINE bool IsIdle(Resume resume) {
  return resume >= Resume::kExited;
}
WEFT_ALWAYS_INLINE bool IsNotRunning(Resume resume) {
  return resume != Resume::kRunning;
}

// For a fiber that is not finalized.
inline State PublicState(Resume resume) {
  if (IsSuspended(resume)) return State::kSuspended;
  if (resume == Resume::kFresh) return State::kFresh;
  return resume == Resume::kRunning ? State::kRunning : State::kExited;
}

// The low bits of Record::ticket. The rest counts claims.
inline constexpr std::uint32_t kBeingClaimed = 1;
inline constexpr std::uint32_t kForgotten = 2;
inline constexpr std::uint32_t kTicketStep = 4;

// One cache line with all that a switch touches. A record is reused, but not
// freed while its table exists, so a stale pointer to one is safe to follow.
struct alignas(64) Record {
  std::atomic<Address> address;  // Of the guest's SceFiber; 0 if unused.
  // The next in its bucket. A growing table builds its new chains in the
  // element that the old chains do not use.
  std::atomic<Record*> next[2];
  std::atomic<std::uint32_t> ticket;
  std::uint16_t details_offset;  // In bytes from here.

  // From here on, only the holder of the claim writes.
  bool overflow_reported;
  // Natively: the fiber is suspended together with state that is not in guest
  // memory, which is a C++ exception or what a sanitizer knows of it.
  bool holds_host_state;
  // A Resume. It is a pointer because a native switch stores the frame here.
  std::atomic<void*> frame;
  // Where the suspended fiber wants the value that it is resumed with.
  Address out;
  Address context;  // As in the description.
  // Where a started fiber has its stamp; see context_memory.h.
  Address stamp;
};

// The rest of a record. Native execution and Machine each add their own fields.
struct Details {
  // Counts the Initialize calls on the record. Its parity picks the slot that
  // is in use, so Initialize fills the other without disturbing any reader.
  std::atomic<std::uint32_t> generation;
  // RecordTable's clock when the fiber was last finalized, roughly.
  std::atomic<std::uint32_t> finalized_at;
  // A spare record that holds the name given by Rename, or null.
  VersionedPointer<Record> new_name;
  DescriptionSlot slots[2];
};

template <typename Derived = Details>
WEFT_ALWAYS_INLINE Derived& DetailsOf(const Record& record) {
  return static_cast<Derived&>(*reinterpret_cast<Details*>(
      reinterpret_cast<std::uintptr_t>(&record) + record.details_offset));
}

// For the holder of the claim. Other threads use RecordTable::Describe.
WEFT_ALWAYS_INLINE DescriptionSlot& SlotOf(const Record& record) {
  Details& details = DetailsOf(record);
  return details.slots[details.generation.load(std::memory_order_relaxed) % 2];
}

// 0 for no record, and for one that is unused.
WEFT_ALWAYS_INLINE Address AddressOf(const Record* record) {
  return record ? record->address.load(std::memory_order_relaxed) : 0;
}

// Whether `record` is still that of the fiber at `address`.
WEFT_ALWAYS_INLINE bool Holds(const Record& record, Address address) {
  return !(record.ticket.load(std::memory_order_acquire) & kForgotten) &&
         record.address.load(std::memory_order_acquire) == address;
}

WEFT_ALWAYS_INLINE void* FrameOf(Resume resume) {
  return reinterpret_cast<void*>(resume);
}

WEFT_ALWAYS_INLINE Resume ResumeAt(void* frame) {
  return static_cast<Resume>(reinterpret_cast<std::uintptr_t>(frame));
}

WEFT_ALWAYS_INLINE Resume StateOf(const Record& record) {
  return ResumeAt(record.frame.load(std::memory_order_acquire));
}

// Makes the caller the only owner of the fiber at `address`, if `record` is
// still that fiber's and `kAccepts` its state. Returns the state taken, or
// kRunning for a refusal.
//
// Exchanging the frame itself would not do: between the lookup and the exchange
// the record may pass to another address, whose fiber has the very same frame.
template <bool (*kAccepts)(Resume)>
WEFT_ALWAYS_INLINE Resume Claim(Record& record, Address address) {
  std::uint32_t ticket = record.ticket.load(std::memory_order_acquire);
  const Resume resume = StateOf(record);
  if (ticket % kTicketStep != 0 || !kAccepts(resume) ||
      record.address.load(std::memory_order_relaxed) != address ||
      !record.ticket.compare_exchange_strong(ticket, ticket | kBeingClaimed,
                                             std::memory_order_acquire))
      [[unlikely]] {
    return Resume::kRunning;
  }
  record.frame.store(FrameOf(Resume::kRunning), std::memory_order_relaxed);
  record.ticket.store(ticket + kTicketStep, std::memory_order_release);
  return resume;
}

// Tells ThreadSanitizer of a claim. A native switch to the fiber does so too.
WEFT_ALWAYS_INLINE void AnnotateClaim(const Record& record) {
  weft::internal::AnnotateAcquire(&record.frame);
}

// Ends a claim. The fiber's stack must be out of use.
WEFT_ALWAYS_INLINE void Publish(Record& record, Resume resume) {
  weft::internal::AnnotateRelease(&record.frame);
  record.frame.store(FrameOf(resume), std::memory_order_release);
}

// Gives a claimed record the description of a new fiber, in one step as far as
// readers can tell.
WEFT_ALWAYS_INLINE void Redescribe(Record& record,
                                   const Description& description) {
  Details& details = DetailsOf(record);
  const std::uint32_t next =
      details.generation.load(std::memory_order_relaxed) + 1;
  details.slots[next % 2].Store(description);
  details.generation.store(next, std::memory_order_release);
  record.context = description.context;
  record.overflow_reported = false;
  record.holds_host_state = false;
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_RECORD_H_
