// Turns a callable and its result into a function and an argument, for the
// calls between stacks in weft/guest.h.

#ifndef WEFT_INTERNAL_GUEST_CALL_H_
#define WEFT_INTERNAL_GUEST_CALL_H_

#include <optional>
#include <type_traits>
#include <utility>

#include "weft/sce_fiber.h"

namespace weft::guest::internal {

// Nothing here is noexcept, because pthread_exit ends a thread by unwinding.
WEFT_GUEST_API void CallOnHostStackOrDie(void (*function)(void*),
                                         void* argument);
WEFT_GUEST_API void CallOnGuestStack(void (*function)(void*), void* argument);

template <typename Callable>
void Invoke(void* callable) {
  (*static_cast<Callable*>(callable))();
}

template <auto kCall, typename Function>
WEFT_ALWAYS_INLINE auto CallThrough(Function& function) {
  using Result = std::decay_t<std::invoke_result_t<Function&>>;
  if constexpr (std::is_void_v<Result>) {
    auto call = [&] { function(); };
    kCall(Invoke<decltype(call)>, &call);
  } else {
    std::optional<Result> result;
    auto call = [&] { result.emplace(function()); };
    kCall(Invoke<decltype(call)>, &call);
    return Result(std::move(*result));
  }
}

}  // namespace weft::guest::internal

#endif  // WEFT_INTERNAL_GUEST_CALL_H_
