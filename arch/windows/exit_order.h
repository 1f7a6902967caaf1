#ifndef WEFT_ARCH_WINDOWS_EXIT_ORDER_H_
#define WEFT_ARCH_WINDOWS_EXIT_ORDER_H_

namespace weft::arch::internal {

// Has `function` called as the calling thread ends, after the destructors of
// its thread_locals, if code can still run on it once their memory is freed.
// Each thread has one such function. Gives false if there is no room for it.
bool CallBeforeThreadLocalsAreFreed(void (*function)()) noexcept;

}  // namespace weft::arch::internal

#endif  // WEFT_ARCH_WINDOWS_EXIT_ORDER_H_
