#include "runtime/c/status.h"

#include <system_error>

#include "weft/internal/context_record.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft::internal {

weft_status StatusOf(std::error_code error) {
  if (!error) return WEFT_OK;
  if (error == StackError::kTooLarge) return WEFT_ERROR_TOO_LARGE;
  if (error == StackError::kAddressSpace) return WEFT_ERROR_ADDRESS_SPACE;
  if (error == StackError::kMappings) return WEFT_ERROR_MAPPINGS;
  if (error == std::errc::not_enough_memory) return WEFT_ERROR_MEMORY;
  if (error == std::errc::resource_unavailable_try_again)
    return WEFT_ERROR_THREADS;
  if (error == StackError::kZeroSize || error == StackError::kMemoryTooSmall ||
      error == std::errc::argument_list_too_long) {
    return WEFT_ERROR_SIZE;
  }
  return WEFT_ERROR_UNSUPPORTED;
}

weft_status StatusOf(StackProblem problem) {
  switch (problem) {
    case StackProblem::kNoStack:
      return WEFT_ERROR_NULL;
    case StackProblem::kInUse:
      return WEFT_ERROR_STACK_IN_USE;
    case StackProblem::kTooSmall:
      return WEFT_ERROR_SIZE;
    default:
      return WEFT_OK;
  }
}

}  // namespace weft::internal

const char* weft_status_text(weft_status status) {
  switch (status) {
    case WEFT_OK:
      return "no error";
    case WEFT_ERROR_EXCEPTION:
      return "a C++ exception ended the function";
    case WEFT_ERROR_NULL:
      return "a required argument is null";
    case WEFT_ERROR_SIZE:
      return "the stack is too small";
    case WEFT_ERROR_TOO_LARGE:
      return "the stack is larger than Weft's limit";
    case WEFT_ERROR_ADDRESS_SPACE:
      return "out of address space (see ulimit -v)";
    case WEFT_ERROR_MAPPINGS:
      return "out of memory mappings (see vm.max_map_count)";
    case WEFT_ERROR_MEMORY:
      return "out of memory";
    case WEFT_ERROR_STACK_IN_USE:
      return "the stack is in use by a fiber, a call or the caller";
    case WEFT_ERROR_RUNNING:
      return "the fiber is running";
    case WEFT_ERROR_DONE:
      return "the fiber has finished";
    case WEFT_ERROR_NOT_IN_FIBER:
      return "the caller is not in a fiber made by weft_fiber_create";
    case WEFT_ERROR_UNSUPPORTED:
      return "not possible on this stack or this system";
    case WEFT_ERROR_INVALID:
      return "an argument is out of range";
    case WEFT_ERROR_THREADS:
      return "the system refused another thread (see ulimit -u)";
    case WEFT_ERROR_BUSY:
      return "the scheduler still has timers";
    case WEFT_ERROR_TIMED_OUT:
      return "the deadline has passed";
    case WEFT_ERROR_CANCELLED:
      return "a stop was requested";
    case WEFT_ERROR_CLOSED:
      return "the channel is closed";
    default:
      return "not a Weft status";
  }
}
