// A result that is set once, and that any number may wait for.
//
//   weft::Promise<int> answer;
//   std::jthread thread([&] { answer.SetValue(42); });
//   int value = answer.Get();
//
// It is std::promise and std::shared_future in one object, which allocates
// nothing. Setting never waits, so a callback of any library may do it. If a
// waiter may give up and leave first, keep it in a std::shared_ptr.

#ifndef WEFT_PROMISE_H_
#define WEFT_PROMISE_H_

#include <atomic>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/internal/countdown.h"
#include "weft/internal/fatal.h"
#include "weft/internal/outcome.h"
#include "weft/internal/select_arm.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

template <typename T = void>
class Promise {
  static_assert(!std::is_reference_v<T>,
                "promise a pointer or a std::reference_wrapper instead");

  struct Nothing {};
  using Value = std::conditional_t<std::is_void_v<T>, Nothing, T>;

 public:
  Promise() = default;
  ~Promise() { unset_.RequireNoWaiters("Promise"); }

  // The first of these calls decides the result, and later ones give false. If
  // moving the value throws, that exception is the result.
  bool SetValue(Value value) noexcept {
    return Set([&] { value_.emplace(std::move(value)); });
  }
  bool SetValue() noexcept
    requires std::is_void_v<T>
  {
    return SetValue(Nothing());
  }
  bool SetException(std::exception_ptr exception) noexcept {
    if (!exception) internal::Die("a Promise was given a null exception");
    return Set([&] { exception_ = std::move(exception); });
  }

  // Waits, then gives the value, which stays in the promise, or rethrows.
  std::add_lvalue_reference_t<T> Get() {
    Wait();
    return Result();
  }

  void Wait() const { unset_.Wait(nullptr, kWhat); }
  [[nodiscard]] WaitStatus Wait(const WaitLimit& limit) const {
    return unset_.Wait(&limit, kWhat);
  }

  bool done() const noexcept { return unset_.zero(); }

 private:
  friend struct internal::Access;

  static constexpr const char* kWhat = "a promise";

  template <typename Store>
  bool Set(Store store) noexcept {
    if (claimed_.exchange(1, std::memory_order_relaxed)) return false;
    internal::CallCatching(store,
                           [&] { exception_ = internal::CaughtException(); });
    unset_.Add(-1);
    return true;
  }

  std::add_lvalue_reference_t<T> Result() {
    if (exception_) std::rethrow_exception(exception_);
    if constexpr (!std::is_void_v<T>) return *value_;
  }

  internal::Countdown* done_state() const noexcept { return &unset_; }

  // A word, because some targets have no narrower exchange.
  std::atomic<unsigned> claimed_ = 0;
  mutable internal::Countdown unset_{1};
  std::optional<Value> value_;
  std::exception_ptr exception_;
};

}  // namespace weft

#endif  // WEFT_PROMISE_H_
