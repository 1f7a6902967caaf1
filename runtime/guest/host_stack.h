// The stacks that fibers borrow for host calls.

#ifndef WEFT_RUNTIME_GUEST_HOST_STACK_H_
#define WEFT_RUNTIME_GUEST_HOST_STACK_H_

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {

// Where the running fiber's guest code has its frames.
arch::StackExtent GuestStack(const GuestThread& thread);

// For the steward: a frame that continues the running fiber, suspended at
// `caller`, in `entry` on a host stack. Null if there is no stack to be had.
void* DivertToHostStack(GuestThread& thread, void* caller, arch::Entry entry,
                        void* argument);

// Frees what a claimed fiber holds for frames that will never continue. It does
// not touch the context, which the guest may have put to another use.
void DropFrames(Record& record);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_HOST_STACK_H_
