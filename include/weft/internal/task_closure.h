// A task's state together with the function that it runs.

#ifndef WEFT_INTERNAL_TASK_CLOSURE_H_
#define WEFT_INTERNAL_TASK_CLOSURE_H_

#include <concepts>
#include <functional>
#include <memory>
#include <stop_token>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/outcome.h"
#include "weft/internal/task_state.h"

namespace weft::internal {

// A function that can do without a token is not asked whether it takes one,
// which a generic lambda might answer with a compile error.
template <typename Function>
concept TakesStopToken =
    !std::invocable<Function> && std::invocable<Function, std::stop_token>;

template <typename Function>
using TaskResultOf = std::remove_cv_t<typename std::conditional_t<
    TakesStopToken<Function>, std::invoke_result<Function, std::stop_token>,
    std::invoke_result<Function>>::type>;

// Calls a task's function, with the result of `token` if it takes one. An
// exception destroys the captures as it does the locals, so that a Task among
// them stops its task too.
template <typename Function, typename Token>
WEFT_ALWAYS_INLINE TaskResultOf<Function> CallAndDestroy(
    Function& function, [[maybe_unused]] Token token) {
  const auto destroy = [](Function* ended) { std::destroy_at(ended); };
  const std::unique_ptr<Function, decltype(destroy)> guard(
      std::addressof(function), destroy);
  if constexpr (!TakesStopToken<Function>) {
    return std::invoke(std::move(function));
  } else if constexpr (std::invocable<Function, decltype(token())>) {
    return std::invoke(std::move(function), token());
  } else {
    return std::invoke(std::move(function), std::stop_token(token()));
  }
}

template <typename Function>
class TaskClosure final : public TaskResult<TaskResultOf<Function>> {
 public:
  template <typename Argument>
  TaskClosure(std::in_place_t, Argument&& function)
      : function_(std::forward<Argument>(function)) {}
  ~TaskClosure() override {}

  void Run() noexcept override {
    CallCatching([this] { Call(); }, [this] { this->KeepException(); });
  }

  void DiscardFunction() noexcept override {
    std::destroy_at(std::addressof(function_));
  }

 private:
  void Call() {
    this->Store([this]() -> TaskResultOf<Function> {
      return CallAndDestroy(function_,
                            [this] { return this->extras->stop.get_token(); });
    });
  }

  union {
    Function function_;
  };
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_TASK_CLOSURE_H_
