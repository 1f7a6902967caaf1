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
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {
namespace internal {
WEFT_API bool NeedsBlockingThread() noexcept;
WEFT_API WaitStatus RunBlocking(void (*call)(void*), void* argument,
                                const WaitLimit* limit) noexcept;

// `limit` may be null.
template <typename Function, typename Result>
WaitStatus CaptureBlocking(Function&& function, Outcome<Result>& outcome,
                           const WaitLimit* limit) {
  auto call = [&] { outcome.Capture(std::forward<Function>(function)); };
  return RunBlocking(
      [](void* argument) { (*static_cast<decltype(call)*>(argument))(); },
      &call, limit);
}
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
  internal::CaptureBlocking(std::forward<Function>(function), outcome, nullptr);
  return outcome.Take();
}

// The same, but the call is dropped if the limit comes before it has started.
// One that has started is awaited, since it may use the caller's locals. Gives
// a WaitStatus if `function` returns nothing, and otherwise a Received.
template <std::invocable Function>
[[nodiscard]] auto RunBlocking(Function&& function, const WaitLimit& limit) {
  using Result = std::remove_cvref_t<std::invoke_result_t<Function>>;
  if constexpr (std::is_void_v<Result>) {
    if (const WaitStatus reached = limit.Check(); reached != WaitStatus::kOk) {
      internal::GiveWay();
      return reached;
    }
    if (!internal::NeedsBlockingThread()) {
      std::invoke(std::forward<Function>(function));
      return WaitStatus::kOk;
    }
    internal::Outcome<void> outcome;
    const WaitStatus status = internal::CaptureBlocking(
        std::forward<Function>(function), outcome, &limit);
    outcome.Take();
    return status;
  } else {
    Received<Result> received = {};
    received.status = RunBlocking(
        [&] {
          received.value.emplace(std::invoke(std::forward<Function>(function)));
        },
        limit);
    return received;
  }
}

}  // namespace weft

#endif  // WEFT_BLOCKING_H_
