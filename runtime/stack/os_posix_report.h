// What the files behind RunReport share on POSIX systems.

#ifndef WEFT_RUNTIME_STACK_OS_POSIX_REPORT_H_
#define WEFT_RUNTIME_STACK_OS_POSIX_REPORT_H_

#include <chrono>

namespace weft::internal::os {

// If the calling thread is inside RunReport, makes that give false.
void AbandonOwnReport() noexcept;

// Sends the calling thread a signal once in each period. One runs at a time.
// Both are safe in a signal handler.
bool StartTicks(int signal_number, std::chrono::milliseconds period) noexcept;
void StopTicks() noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_STACK_OS_POSIX_REPORT_H_
