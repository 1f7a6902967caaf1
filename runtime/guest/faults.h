// The steward's jobs for a running fiber that cannot go on.

#ifndef WEFT_RUNTIME_GUEST_FAULTS_H_
#define WEFT_RUNTIME_GUEST_FAULTS_H_

#include "runtime/guest/guest_thread.h"

namespace weft::guest::internal {

// These go to the host's handler if there is one.
Resumption ReportEntryReturned(GuestThread& thread, void* caller);
Resumption ReportOverflow(GuestThread& thread, void* caller);

[[noreturn]] Resumption ReportNoHostStack(GuestThread& thread, void* caller);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_FAULTS_H_
