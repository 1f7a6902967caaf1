// From C++ errors to the codes of the C interface.

#ifndef WEFT_RUNTIME_C_STATUS_H_
#define WEFT_RUNTIME_C_STATUS_H_

#include <cstddef>
#include <exception>
#include <new>
#include <span>
#include <system_error>

#include "weft/fiber.h"
#include "weft/internal/context_record.h"
#include "weft/internal/stack_record.h"
#include "weft/weft.h"

namespace weft::internal {

weft_status StatusOf(std::error_code error);
weft_status StatusOf(StackProblem problem);

// Gives the status that `function` returns, or WEFT_ERROR_MEMORY if one of its
// allocations throws.
template <typename Function>
WEFT_ALWAYS_INLINE weft_status UnlessOutOfMemory(Function function) {
#ifdef __cpp_exceptions
  try {
    return function();
  } catch (const std::bad_alloc&) {
    return WEFT_ERROR_MEMORY;
  }
#else
  return function();
#endif
}

// Makes the object behind a C handle.
template <typename Object, typename... Arguments>
weft_status Create(Object** object, Arguments... arguments) {
  if (!object) return WEFT_ERROR_NULL;
  return UnlessOutOfMemory([&]() -> weft_status {
    auto* made = new (std::nothrow) Object(arguments...);
    if (!made) return WEFT_ERROR_MEMORY;
    *object = made;
    return WEFT_OK;
  });
}

// Calls `function`, and drops a C++ exception that leaves it. The unwinding of
// a thread that exits or is cancelled passes, as it does through C.
template <typename Function>
WEFT_ALWAYS_INLINE weft_status CallDroppingException(Function function) {
#ifdef __cpp_exceptions
  try {
    function();
  } catch (const FiberUnwind&) {
    throw;
  } catch (...) {
    if (!std::current_exception()) throw;
    return WEFT_ERROR_EXCEPTION;
  }
#else
  function();
#endif
  return WEFT_OK;
}

inline weft_range ToC(std::span<const std::byte> bytes) {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

inline StackRecord* FromC(weft_stack* stack) {
  return reinterpret_cast<StackRecord*>(stack);
}

// Whether `stack` may be given a new client, with a body of this size.
WEFT_ALWAYS_INLINE weft_status CheckReusable(weft_stack* stack,
                                             std::size_t body_size,
                                             std::size_t body_alignment) {
  if (IsReady(FromC(stack), body_size, body_alignment)) return WEFT_OK;
  return StatusOf(FindStackProblem(FromC(stack), body_size, body_alignment));
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_C_STATUS_H_
