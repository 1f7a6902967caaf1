// Calls that would hold up a worker.
//
//   int status = weft::RunBlocking([&] { return fsync(file); });

#ifndef WEFT_BLOCKING_H_
#define WEFT_BLOCKING_H_

#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/outcome.h"

namespace weft {
namespace internal {
WEFT_API bool NeedsBlockingThread() noexcept;
WEFT_API void RunBlocking(void (*call)(void*), void* argument) noexcept;
}  // namespace internal

// Runs `function` on one of the scheduler's blocking threads while the calling
// task waits, and gives its value or rethrows. errno comes back too. Outside a
// task, or if no such thread exists and none can be started, it runs in place.
template <std::invocable Function>
std::invoke_result_t<Function> RunBlocking(Function&& function) {
  if (!internal::NeedsBlockingThread()) {
    return std::invoke(std::forward<Function>(function));
  }
  internal::Outcome<std::invoke_result_t<Function>> outcome;
  auto call = [&] { outcome.Capture(std::forward<Function>(function)); };
  internal::RunBlocking(
      [](void* argument) { (*static_cast<decltype(call)*>(argument))(); },
      &call);
  return outcome.Take();
}

}  // namespace weft

#endif  // WEFT_BLOCKING_H_
