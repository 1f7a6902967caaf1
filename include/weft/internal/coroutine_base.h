// What Generator, Sink and Coroutine have in common: making their fiber.

#ifndef WEFT_INTERNAL_COROUTINE_BASE_H_
#define WEFT_INTERNAL_COROUTINE_BASE_H_

#include <concepts>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/arch/arch.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {

// The fiber runs `Derived::Run(body, fiber, first_word)`, which calls the body
// with `Arguments`.
template <typename Derived, arch::Fp kFp, typename... Arguments>
class CoroutineBase {
 public:
  // No fiber. It counts as done.
  CoroutineBase() = default;

  // Throws std::system_error.
  template <typename Function>
    requires std::invocable<std::decay_t<Function>&, Arguments...>
  explicit CoroutineBase(Function&& body, const FiberOptions& options = {})
      : fiber_(MakeFiber<Body<std::decay_t<Function>>, kFp>(
            FiberKind::kCoroutine, std::forward<Function>(body), options)) {}

  // As the constructor, but a failure sets `error` and gives one that is done.
  template <typename Function>
  static Derived TryCreate(Function&& body, const FiberOptions& options,
                           std::error_code& error) {
    error.clear();
    Derived made;
    made.fiber_ = TryMakeFiber<Body<std::decay_t<Function>>, kFp>(
        FiberKind::kCoroutine, std::forward<Function>(body), options, error);
    return made;
  }

  bool done() const noexcept { return IsDone(fiber_); }

 private:
  friend Derived;

  template <typename Function>
  struct Body {
    void operator()(FiberRecord& fiber, void* word) {
      Derived::Run(function, fiber, word);
    }
    Function function;
  };

  FiberPtr fiber_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_COROUTINE_BASE_H_
