// The steward's part in passing control: every case but the plain switch.

#ifndef WEFT_RUNTIME_GUEST_HANDOVER_H_
#define WEFT_RUNTIME_GUEST_HANDOVER_H_

#include <atomic>
#include <cstdint>

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "weft/guest.h"

namespace weft::guest::internal {

WEFT_LOCAL extern constinit std::atomic<SwitchObserver> switch_observer;

WEFT_ALWAYS_INLINE void Deliver(std::uint64_t value, std::uint64_t* out) {
  if (out) *out = value;
}

// Makes `next` the running fiber, leaving the present one, if any, as `resume`.
void Depart(GuestThread& thread, Resume resume, Record* next);

// The job that carries out, or refuses, GuestThread::request.
Resumption HandOver(GuestThread& thread, void* caller);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_HANDOVER_H_
