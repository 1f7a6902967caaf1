// Values pulled from a function, which may yield at any depth of recursion.
//
//   weft::Generator<int> g([](auto& yield) { yield(1); yield(2); });
//   for (int v : g) Use(v);
//
// The body starts at the first pull, whose caller also gets what it throws.
// Destroying a generator unwinds its body, as with a Fiber. weft/coroutine.h
// has the other direction, and both at once.

#ifndef WEFT_GENERATOR_H_
#define WEFT_GENERATOR_H_

#include <concepts>
#include <functional>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/fiber.h"
#include "weft/internal/pull_range.h"

namespace weft {

// The `yield` of a Generator<T>. An rvalue, or anything when T is a reference,
// reaches the consumer in place; an lvalue is otherwise copied.
template <typename T>
class Yielder : public internal::Lender<Yielder<T>, T> {
 public:
  explicit Yielder(internal::FiberRecord& fiber) noexcept : fiber_(fiber) {}
  Yielder(const Yielder&) = delete;
  Yielder& operator=(const Yielder&) = delete;

 private:
  friend internal::Lender<Yielder, T>;
  WEFT_ALWAYS_INLINE void Lend(void* value) {
    internal::SuspendCoroutine(fiber_, value);
  }

  internal::FiberRecord& fiber_;
};

// An input range, with begin(), end() and Next(). Moving it invalidates its
// iterators.
template <typename T>
class Generator : public internal::PullRange<Generator<T>, T> {
 public:
  using Yielder = weft::Yielder<T>;

  // An empty range.
  Generator() = default;

  // Throws std::system_error.
  template <typename Function>
    requires std::invocable<std::decay_t<Function>&, Yielder&>
  explicit Generator(Function&& body, const FiberOptions& options = {})
      : fiber_(internal::MakeFiber<Body<std::decay_t<Function>>>(
            internal::FiberKind::kCoroutine, std::forward<Function>(body),
            options)) {}

  // As the constructor, but a failure sets `error` and gives an empty range.
  template <typename Function>
  static Generator TryCreate(Function&& body, const FiberOptions& options,
                             std::error_code& error) {
    error.clear();
    Generator generator;
    generator.fiber_ = internal::TryMakeFiber<Body<std::decay_t<Function>>>(
        internal::FiberKind::kCoroutine, std::forward<Function>(body), options,
        error);
    return generator;
  }

  bool done() const noexcept { return internal::IsDone(fiber_); }

 private:
  friend internal::PullRange<Generator, T>;

  template <typename Function>
  struct Body {
    void operator()(internal::FiberRecord& fiber, void*) {
      Yielder yield(fiber);
      std::invoke(function, yield);
    }
    Function function;
  };

  WEFT_ALWAYS_INLINE void* Pull() {
    if (done()) [[unlikely]] {
      return nullptr;
    }
    return internal::Resume(*fiber_, nullptr);
  }

  internal::FiberPtr fiber_;
};

}  // namespace weft

#endif  // WEFT_GENERATOR_H_
