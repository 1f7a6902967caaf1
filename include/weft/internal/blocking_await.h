// How a task or a thread waits for an awaitable: a small coroutine awaits it,
// and the caller waits until that coroutine is gone.

#ifndef WEFT_INTERNAL_BLOCKING_AWAIT_H_
#define WEFT_INTERNAL_BLOCKING_AWAIT_H_

#include <coroutine>
#include <exception>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/internal/countdown.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"

namespace weft::internal {

// What co_await makes of its operand.
template <typename Operand>
decltype(auto) AwaiterOf(Operand&& operand) {
  if constexpr (requires { std::declval<Operand>().operator co_await(); }) {
    return std::forward<Operand>(operand).operator co_await();
  } else if constexpr (requires {
                         operator co_await(std::declval<Operand>());
                       }) {
    return operator co_await(std::forward<Operand>(operand));
  } else {
    return (operand);
  }
}

template <typename Operand>
using AwaiterFor =
    std::remove_reference_t<decltype(AwaiterOf(std::declval<Operand>()))>;

template <typename Operand>
concept Awaitable = requires(AwaiterFor<Operand>& awaiter) {
  awaiter.await_ready();
  awaiter.await_resume();
};

// An rvalue reference becomes a value, since it may point into the awaiter.
template <typename Operand,
          typename Result =
              decltype(std::declval<AwaiterFor<Operand>&>().await_resume())>
using AwaitResult = std::conditional_t<std::is_lvalue_reference_v<Result>,
                                       Result, std::remove_cvref_t<Result>>;

// Keeps an awaiter until the end of the caller's expression, as co_await does,
// since a result may refer into it.
//
// A temporary operand may be destroyed before this room, yet the awaiter's
// destructor may use it. Such an operand moves into the room too.
template <typename Operand>
class AwaiterRoom {
  using Awaiter = decltype(AwaiterOf(std::declval<Operand>()));
  static constexpr bool kNeedsOperand =
      !std::is_lvalue_reference_v<Operand> &&
      !std::is_trivially_destructible_v<Awaiter>;

 public:
  static constexpr bool kMayOutliveOperand =
      !kNeedsOperand || std::is_move_constructible_v<Operand>;

  AwaiterFor<Operand>& Make(Operand&& operand) {
    return held_.emplace(std::forward<Operand>(operand)).awaiter;
  }

 private:
  struct Held {
    explicit Held(Operand&& given)
        : operand(std::forward<Operand>(given)),
          awaiter(AwaiterOf(std::forward<Operand>(operand))) {}
    std::conditional_t<kNeedsOperand && kMayOutliveOperand, Operand, Operand&&>
        operand;
    Awaiter awaiter;
  };

  std::optional<Held> held_;
};

struct BlockingAwaitBase {
  ~BlockingAwaitBase() { running.RequireNoWaiters("wait for an awaitable"); }

  Countdown running{1};
  bool resumed = false;
  std::exception_ptr exception;
};

template <typename Result>
struct BlockingAwait : BlockingAwaitBase {
  template <typename Value>
  void Keep(Value&& value) noexcept {
    outcome.Capture([&]() -> Result { return std::forward<Value>(value); });
  }

  Result Finish() {
    running.WaitWithoutCancellation("an awaitable");
    if (exception) std::rethrow_exception(exception);
    if (!resumed) {
      Raise(std::make_error_code(std::errc::operation_canceled),
            "weft::Await: the awaitable destroyed its waiting coroutine");
    }
    return outcome.Take();
  }

  Outcome<Result> outcome;
};

// A coroutine that starts at once, and frees itself.
struct AwaitingCoroutine {
  struct promise_type {
    template <typename Awaiter>
    promise_type(BlockingAwaitBase& owner, Awaiter&) noexcept : wait(owner) {}
    ~promise_type() { wait.running.Add(-1); }

    AwaitingCoroutine get_return_object() noexcept { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept { wait.resumed = true; }
    void unhandled_exception() noexcept { wait.exception = CaughtException(); }

    BlockingAwaitBase& wait;
  };
};

// The result is taken where the awaiter resumes, as it may last no longer.
template <typename Result, typename Awaiter>
AwaitingCoroutine AwaitInCoroutine(BlockingAwait<Result>& wait,
                                   Awaiter& awaiter) {
  if constexpr (std::is_void_v<Result>) {
    co_await awaiter;
  } else {
    wait.Keep(co_await awaiter);
  }
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_BLOCKING_AWAIT_H_
