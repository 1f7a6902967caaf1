// The types that weft/guest.h and weft/guest_machine.h share.

#ifndef WEFT_GUEST_STATE_H_
#define WEFT_GUEST_STATE_H_

#include <cstdint>
#include <system_error>
#include <type_traits>

#include "weft/arch/attributes.h"

namespace weft::guest {

enum class State : std::uint8_t {
  kFresh,      // Idle; the next run starts its entry.
  kSuspended,  // Idle; the next run continues it.
  kRunning,
  kExited,  // Left by ExitFiber.
};

// Why a state cannot be saved or loaded. Each also compares equal to the
// std::errc beside it.
enum class StateError {
  kNotAState = 1,  // invalid_argument
  kTruncated,      // invalid_argument
  kDamaged,        // invalid_argument
  kNewer,          // invalid_argument: a later release wrote it.
  kOtherKind,      // invalid_argument: native for a Machine, or the reverse.
  kOtherProcess,   // invalid_argument
  kInUse,          // device_or_resource_busy: a fiber or a call is running.
  kInHostCall,     // device_or_resource_busy
  kHostState,      // device_or_resource_busy: an exception, or a sanitizer.
  kMemory,         // not_enough_memory
};

// NOLINTNEXTLINE(readability-identifier-naming): std::error_code seeks it.
WEFT_API std::error_code make_error_code(StateError error) noexcept;

}  // namespace weft::guest

template <>
struct std::is_error_code_enum<weft::guest::StateError> : std::true_type {};

#endif  // WEFT_GUEST_STATE_H_
