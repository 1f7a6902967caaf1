#include <string>
#include <system_error>

#include "runtime/base/no_destructor.h"
#include "runtime/guest/state_format.h"
#include "weft/guest_state.h"

namespace weft::guest {
namespace {

class StateCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "weft.guest.state"; }

  std::string message(int value) const override {
    return internal::MessageOf(static_cast<StateError>(value));
  }

  std::error_condition default_error_condition(
      int value) const noexcept override {
    const auto error = static_cast<StateError>(value);
    if (error == StateError::kMemory) return std::errc::not_enough_memory;
    return error < StateError::kInUse ? std::errc::invalid_argument
                                      : std::errc::device_or_resource_busy;
  }
};

}  // namespace

const char* internal::MessageOf(StateError error) {
  switch (error) {
    case StateError::kNotAState:
      return "the bytes are not a saved state of Weft's";
    case StateError::kTruncated:
      return "the saved state is truncated";
    case StateError::kDamaged:
      return "the saved state is damaged";
    case StateError::kNewer:
      return "the saved state has a newer format version than this release of "
             "Weft reads";
    case StateError::kOtherKind:
      return "the saved state is a Machine's and this is native execution, or "
             "the reverse";
    case StateError::kOtherProcess:
      return "the saved state is native, and comes from another process";
    case StateError::kInUse:
      return "a guest fiber is running, or a guest call is under way";
    case StateError::kInHostCall:
      return "a guest fiber is suspended inside a host call, whose frames "
             "cannot be saved";
    case StateError::kHostState:
      return "a guest fiber is suspended while handling a C++ exception, or "
             "under a sanitizer, Valgrind or WasmFX, whose state cannot be "
             "saved";
    case StateError::kMemory:
      return "out of memory for a saved state";
  }
  return error == kNoError ? "no error" : "unknown error of a saved state";
}

std::error_code make_error_code(StateError error) noexcept {
  static const weft::internal::NoDestructor<StateCategory> category;
  return {static_cast<int>(error), *category};
}

}  // namespace weft::guest
