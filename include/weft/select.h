// Waiting for the first of several things.
//
//   weft::WaitStatus status = weft::Select(
//       50ms,
//       weft::OnReceive(jobs, [](std::optional<Job> job) {}),
//       weft::OnSend(results, value, [](bool sent) {}),
//       weft::OnDone(task, [] {}));
//
// Exactly one arm happens, and only its function runs: no other arm sends or
// receives anything. Of the arms that are ready, each is equally likely. The
// function runs on the caller when the wait is over, so it may wait and throw.
//
// Make the arms in the call itself, since they refer to their arguments. On
// Linux, weft/io.h adds OnReadable and OnWritable.

#ifndef WEFT_SELECT_H_
#define WEFT_SELECT_H_

#include <chrono>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/channel.h"  // IWYU pragma: export
#include "weft/internal/select_arm.h"
#include "weft/internal/selection.h"
#include "weft/internal/typed_arms.h"
#include "weft/task.h"        // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

#ifdef __linux__
#include "weft/io.h"  // IWYU pragma: export
#endif

namespace weft {

// Gives kOk if an arm happened. Otherwise none did: the limit was reached, or
// OnlyIf left no arm, which gives kClosed. If moving an arm's value throws, so
// does Select, just as Send or Receive would have.
template <internal::Arm... Arms>
WEFT_ALWAYS_INLINE WaitStatus Select(const WaitLimit& limit, Arms&&... arms) {
  internal::RescheduleIfDue();
  const auto wait = [&](internal::Selection& selection)
                        WEFT_INLINE_LAMBDA { selection.Wait(limit); };
  return internal::SelectAmong(wait, arms...);
}

template <internal::Arm... Arms>
WEFT_ALWAYS_INLINE WaitStatus Select(Arms&&... arms) {
  return Select(WaitLimit(), std::forward<Arms>(arms)...);
}

// Never suspends, and gives kTimedOut in place of waiting.
template <internal::Arm... Arms>
WaitStatus TrySelect(Arms&&... arms) {
  return internal::SelectAmong(
      [](internal::Selection& selection) { selection.Try(); }, arms...);
}

// Receives a value. It is empty if the channel is closed and drained.
template <typename T, std::invocable<std::optional<T>> Function>
[[nodiscard]] auto OnReceive(Channel<T>& channel, Function function) {
  return internal::ReceiveArm<T, Function>(internal::Access::BaseOf(channel),
                                           std::move(function));
}

// Sends a value. The function gets false if the channel is closed. An rvalue is
// moved from only if it is sent.
template <typename T, std::invocable<bool> Function>
[[nodiscard]] auto OnSend(Channel<T>& channel, std::type_identity_t<T>&& value,
                          Function function) {
  return internal::SendArm<T, T&, Function>(internal::Access::BaseOf(channel),
                                            value, std::move(function));
}

template <typename T, std::invocable<bool> Function>
[[nodiscard]] auto OnSend(Channel<T>& channel,
                          const std::type_identity_t<T>& value,
                          Function function) {
  return internal::SendArm<T, T, Function>(internal::Access::BaseOf(channel),
                                           value, std::move(function));
}

// Ready once a Task has ended, a Promise is set or a WaitGroup is at zero. The
// result stays where it is. A Task's handle must not change during the wait.
template <internal::CanBeDone Source, std::invocable Function>
[[nodiscard]] auto OnDone(Source& source, Function function) {
  return internal::DoneArm<Source, Function>(source, std::move(function));
}

// Ready from a time on. Unlike the limit of a Select, it also has its turn
// while other arms are ready all the time.
template <typename Clock, typename Duration, std::invocable Function>
[[nodiscard]] auto OnTimeout(std::chrono::time_point<Clock, Duration> time,
                             Function function) {
  return internal::TimeoutArm<Function>(time, std::move(function));
}

template <typename Rep, typename Period, std::invocable Function>
[[nodiscard]] auto OnTimeout(std::chrono::duration<Rep, Period> timeout,
                             Function function) {
  return internal::TimeoutArm<Function>(timeout, std::move(function));
}

// Leaves the arm out unless `condition` holds.
template <internal::Arm Arm>
[[nodiscard]] Arm&& OnlyIf(bool condition, Arm&& arm) noexcept {
  arm.enabled = arm.enabled && condition;
  return std::forward<Arm>(arm);
}

}  // namespace weft

#endif  // WEFT_SELECT_H_
