// The result of a call that ends on one stack and is collected on another.

#ifndef WEFT_INTERNAL_OUTCOME_H_
#define WEFT_INTERNAL_OUTCOME_H_

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"

namespace weft::internal {

// For the handler of CallCatching. Stops the process if what was caught cannot
// be carried to another stack, as a thread's cancellation cannot.
WEFT_API std::exception_ptr CaughtException(
    std::string_view fiber_name = {}) noexcept;

// Calls `function` at the bottom of a stack, which no exception may leave. If
// it throws, calls `handler` inside the catch block and gives false.
template <typename Function, typename Handler>
WEFT_ALWAYS_INLINE bool CallCatching(
    Function&& function, [[maybe_unused]] Handler&& handler) noexcept {
#ifdef __cpp_exceptions
  try {
    function();
  } catch (...) {
    handler();
    return false;
  }
#else
  function();
#endif
  return true;
}

template <typename T>
class Outcome {
 public:
  template <typename Function>
  void Capture(Function&& function) noexcept {
    CallCatching([&] { Store(std::forward<Function>(function)); },
                 [&] { exception_ = CaughtException(); });
  }

  const std::exception_ptr& exception() const noexcept { return exception_; }

  // Gives the value or rethrows.
  T Take() {
    if (exception_) std::rethrow_exception(std::exchange(exception_, nullptr));
    if constexpr (std::is_reference_v<T>) {
      return static_cast<T>(**value_);
    } else if constexpr (!std::is_void_v<T>) {
      return std::move(*value_);
    }
  }

 private:
  template <typename Function>
  void Store(Function&& function) {
    if constexpr (std::is_void_v<T>) {
      std::invoke(std::forward<Function>(function));
    } else if constexpr (std::is_reference_v<T>) {
      T result = std::invoke(std::forward<Function>(function));
      value_ = std::addressof(result);
    } else {
      value_.emplace(std::invoke(std::forward<Function>(function)));
    }
  }

  std::optional<
      std::conditional_t<std::is_object_v<T>, T, std::add_pointer_t<T>>>
      value_;
  std::exception_ptr exception_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_OUTCOME_H_
