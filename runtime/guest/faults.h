// What becomes of a running fiber that cannot go on.

#ifndef WEFT_RUNTIME_GUEST_FAULTS_H_
#define WEFT_RUNTIME_GUEST_FAULTS_H_

#include "runtime/guest/guest_thread.h"

namespace weft::guest::internal {

// Each gives a frame to switch to, which calls the host's handler if there is
// one, and otherwise stops the process.
void* PrimeEntryReturnedReport(GuestThread& thread);
void* PrimeOverflowReport(GuestThread& thread);

[[noreturn]] void DieOfNoHostStack();

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_FAULTS_H_
