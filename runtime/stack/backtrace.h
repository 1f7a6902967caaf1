#ifndef WEFT_RUNTIME_STACK_BACKTRACE_H_
#define WEFT_RUNTIME_STACK_BACKTRACE_H_

namespace weft::internal {

// Has the unwinder do now the allocating that its first use brings.
void PrepareBacktrace() noexcept;

// From a fault handler, prints the calls that led to the fault.
void PrintBacktrace() noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_BACKTRACE_H_
