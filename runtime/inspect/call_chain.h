// The calls that a context is inside of.

#ifndef WEFT_RUNTIME_INSPECT_CALL_CHAIN_H_
#define WEFT_RUNTIME_INSPECT_CALL_CHAIN_H_

#include <cstddef>
#include <span>

namespace weft::internal {

struct Call {
  const char* pc;
  const char* inside;  // A return address may lie just past its function.
};

// Unwinds the context suspended at `frame`, or the caller if that is null,
// until it leaves `stack` or fills `calls`. Gives the part filled.
std::span<Call> FindCalls(const void* frame, std::span<const std::byte> stack,
                          std::span<Call> calls);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_INSPECT_CALL_CHAIN_H_
