// What Weft knows about one guest fiber, and how a thread comes to own it.

#ifndef WEFT_RUNTIME_GUEST_RECORD_H_
#define WEFT_RUNTIME_GUEST_RECORD_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/base/sanitizers.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

using ::weft::internal::Annotation;
using ::weft::internal::StackRecord;

// A fiber's state: one of these, or the frame at which it is suspended.
enum class Resume : std::uintptr_t { kRunning, kFinalized, kExited, kFresh };

WEFT_ALWAYS_INLINE bool IsSuspended(Resume resume) {
  return resume > Resume::kFresh;
}
WEFT_ALWAYS_INLINE bool IsRunnable(Resume resume) {
  return resume >= Resume::kFresh;
}
WEFT_ALWAYS_INLINE bool IsIdle(Resume resume) {
  return resume >= Resume::kExited;
}

// A record is never freed, only reused, so a stale pointer to one is safe to
// follow. Its first cache line holds all that a switch touches.
struct alignas(64) Record {
  std::atomic<SceFiber*> address;
  std::atomic<Record*> next;  // In its bucket.
  // Goes up by two with each claim, and is odd during one.
  std::atomic<std::uintptr_t> ticket;
  // A Resume. It is a pointer because the switch stores the frame here.
  std::atomic<void*> frame;
  // Where the suspended fiber wants the value that it is resumed with.
  std::uint64_t* out;

  // These change only under both a claim and the lock of the books.
  std::atomic<std::byte*> context;
  std::size_t context_size;
  bool watched;
  bool sets_fp_state;
  bool overflow_reported;  // Under a claim alone.
  SceFiberEntry entry;
  std::uint64_t arg_on_initialize;

  char name[SCE_FIBER_MAX_NAME_LENGTH + 1];  // Under the lock alone.

  union {
    struct {
      Annotation* annotation;
      StackRecord* host_stack;  // The innermost one borrowed.
    } live;
    struct {
      Record* older;
      Record* newer;
    } finalized;
  };
};

static_assert(sizeof(Record) <= 128);

// Null for no record, and for one not yet used.
WEFT_ALWAYS_INLINE SceFiber* AddressOf(const Record* record) {
  return record ? record->address.load(std::memory_order_relaxed) : nullptr;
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
WEFT_ALWAYS_INLINE Resume Claim(Record& record, const SceFiber* address) {
  std::uintptr_t ticket = record.ticket.load(std::memory_order_acquire);
  const Resume resume = StateOf(record);
  if (ticket % 2 != 0 || !kAccepts(resume) ||
      record.address.load(std::memory_order_relaxed) != address ||
      !record.ticket.compare_exchange_strong(
          ticket, ticket + 1, std::memory_order_acquire)) [[unlikely]] {
    return Resume::kRunning;
  }
  record.frame.store(FrameOf(Resume::kRunning), std::memory_order_relaxed);
  record.ticket.store(ticket + 2, std::memory_order_release);
  return resume;
}

// Follows a claim, unless a switch to the fiber does so and implies it.
WEFT_ALWAYS_INLINE void AnnotateClaim(const Record& record) {
  weft::internal::AnnotateAcquire(&record.frame);
}

// Ends a claim. The fiber's stack must be out of use.
WEFT_ALWAYS_INLINE void Publish(Record& record, Resume resume) {
  weft::internal::AnnotateRelease(&record.frame);
  record.frame.store(FrameOf(resume), std::memory_order_release);
}

// For a switch that ends the claim as it leaves the fiber's stack.
WEFT_ALWAYS_INLINE void** FrameSlot(Record& record) {
  return reinterpret_cast<void**>(&record.frame);
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_RECORD_H_
