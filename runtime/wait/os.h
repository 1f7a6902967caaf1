// What waits need from the operating system.

#ifndef WEFT_RUNTIME_WAIT_OS_H_
#define WEFT_RUNTIME_WAIT_OS_H_

namespace weft::internal::os {

// A cancellation point that does nothing else.
void TestCancel();
// Whether cancellation can unwind the library's frames, those of
// std::condition_variable included.
bool CancellationRunsDestructors() noexcept;

}  // namespace weft::internal::os

#endif  // WEFT_RUNTIME_WAIT_OS_H_
