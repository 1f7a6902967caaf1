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

#include <functional>

#include "weft/arch/arch.h"
#include "weft/fiber.h"
#include "weft/internal/coroutine_base.h"
#include "weft/internal/pull_range.h"

namespace weft {

// The `yield` of a Generator<T>. An rvalue, or anything when T is a reference,
// reaches the consumer in place; an lvalue is otherwise copied.
template <typename T, arch::Fp kFp = arch::Fp::kKept>
class Yielder : public internal::ValueWriter<Yielder<T, kFp>, T> {
 public:
  explicit Yielder(internal::FiberRecord& fiber) noexcept : fiber_(fiber) {}
  Yielder(const Yielder&) = delete;
  Yielder& operator=(const Yielder&) = delete;

 private:
  friend internal::ValueWriter<Yielder, T>;
  WEFT_ALWAYS_INLINE void Pass(void* value) {
    internal::SuspendCoroutine<kFp>(fiber_, value);
  }

  internal::FiberRecord& fiber_;
};

// An input range, with begin(), end() and Next(). Moving it invalidates its
// iterators. Its constructors, TryCreate() and done() are CoroutineBase's.
template <typename T, arch::Fp kFp = arch::Fp::kKept>
class Generator
    : public internal::CoroutineBase<Generator<T, kFp>, kFp, Yielder<T, kFp>&>,
      public internal::PullRange<Generator<T, kFp>, T> {
  using Base = internal::CoroutineBase<Generator, kFp, weft::Yielder<T, kFp>&>;

 public:
  using Yielder = weft::Yielder<T, kFp>;
  using Base::Base;

 private:
  friend Base;
  friend internal::PullRange<Generator, T>;

  static void Run(auto& body, internal::FiberRecord& fiber, void* /*word*/) {
    Yielder yield(fiber);
    std::invoke(body, yield);
  }

  WEFT_ALWAYS_INLINE void* Pull() {
    if (this->done()) [[unlikely]] {
      return nullptr;
    }
    return internal::Resume<kFp>(*this->fiber_, nullptr);
  }
};

// Faster, but a change of floating-point control stays with the thread.
template <typename T>
using SharedFpGenerator = Generator<T, arch::Fp::kShared>;

}  // namespace weft

#endif  // WEFT_GENERATOR_H_
