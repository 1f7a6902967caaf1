// What the rest of the layer needs of CallOnHostStack and CallOnGuestStack.

#ifndef WEFT_RUNTIME_GUEST_HOST_CALLS_H_
#define WEFT_RUNTIME_GUEST_HOST_CALLS_H_

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "weft/arch/arch.h"

namespace weft::guest::internal {

// For a job: a frame that continues the running fiber, suspended at `caller`,
// in `entry` on a host stack. Null if there is no stack to be had.
void* DivertToHostStack(GuestThread& thread, void* caller, arch::Entry entry,
                        void* argument);

// Whether a suspended fiber is inside a host call that it has not jumped out
// of.
bool IsInHostCall(const Record& fiber);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_HOST_CALLS_H_
