// The backtrace of another thread, which does not cooperate.

#ifndef WEFT_RUNTIME_BACKTRACE_THREAD_BACKTRACE_H_
#define WEFT_RUNTIME_BACKTRACE_THREAD_BACKTRACE_H_

#include <span>
#include <string_view>

#include "runtime/backtrace/memory_reader.h"

namespace weft::internal {

// The system's number for the calling thread, or zero where none is needed.
int CurrentThreadNumber() noexcept;

// Gives a line for each call that the thread is inside of, on the stack that it
// runs on, or one line that says why there are none. The text may be in `room`,
// and ends where that is full. The thread goes on as if nothing had happened,
// and may end at any time. This can take a second.
std::string_view DescribeCalls(int thread, const MemoryReader& reader,
                               std::span<char> room) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BACKTRACE_THREAD_BACKTRACE_H_
