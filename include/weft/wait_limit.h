// What may end a wait early: a deadline, a stop token, or both.
//
//   channel.Receive(5ms);
//   channel.Receive(stop);
//   channel.Receive({5ms, stop});

#ifndef WEFT_WAIT_LIMIT_H_
#define WEFT_WAIT_LIMIT_H_

#include <chrono>
#include <concepts>
#include <cstdint>
#include <optional>
#include <ratio>
#include <stop_token>
#include <utility>

#ifndef __cpp_lib_jthread
#error "Weft's scheduler needs std::stop_token: add -fexperimental-library."
#endif

namespace weft {

enum class WaitStatus : std::uint8_t { kOk, kTimedOut, kCancelled, kClosed };

// What a wait for a value gives.
template <typename T>
struct Received {
  WaitStatus status;
  std::optional<T> value;  // Present exactly if the status is kOk.

  explicit operator bool() const noexcept { return value.has_value(); }
};

class WaitLimit {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr Clock::time_point kNever = (Clock::time_point::max)();
  static constexpr Clock::time_point kAtOnce = (Clock::time_point::min)();

  // No limit.
  WaitLimit() = default;

  // NOLINTBEGIN(google-explicit-constructor): each argument is a limit.
  WaitLimit(std::stop_token stop) noexcept : stop_(std::move(stop)) {}

  // Counted from now. A time too long for the clock means never.
  template <typename Rep, typename Period>
  WaitLimit(std::chrono::duration<Rep, Period> timeout,
            std::stop_token stop = {}) noexcept
      : deadline_(After(timeout)), stop_(std::move(stop)) {}

  // A deadline on another clock does not follow later changes to that clock.
  template <typename AnyClock, typename Duration>
  WaitLimit(std::chrono::time_point<AnyClock, Duration> deadline,
            std::stop_token stop = {}) noexcept
      : stop_(std::move(stop)) {
    if constexpr (std::same_as<decltype(deadline), Clock::time_point>) {
      deadline_ = deadline;
    } else {
      deadline_ = After(Span(deadline.time_since_epoch()) -
                        Span(AnyClock::now().time_since_epoch()));
    }
  }
  // NOLINTEND(google-explicit-constructor)

  Clock::time_point deadline() const noexcept { return deadline_; }
  const std::stop_token& stop_token() const noexcept { return stop_; }

  // kOk until the limit is reached.
  WaitStatus Check() const noexcept {
    if (stop_.stop_requested()) return WaitStatus::kCancelled;
    const bool late = deadline_ == kAtOnce ||
                      (deadline_ != kNever && deadline_ <= Clock::now());
    return late ? WaitStatus::kTimedOut : WaitStatus::kOk;
  }

 private:
  // Any duration converts to this without overflow.
  using Span = std::chrono::duration<long double, std::nano>;

  static Clock::time_point After(Span timeout) noexcept {
    if (!(timeout.count() > 0)) return kAtOnce;  // Includes NaN.
    if (timeout > (Clock::duration::max)() / 2) return kNever;
    return Clock::now() + std::chrono::ceil<Clock::duration>(timeout);
  }

  Clock::time_point deadline_ = kNever;
  std::stop_token stop_;
};

}  // namespace weft

#endif  // WEFT_WAIT_LIMIT_H_
