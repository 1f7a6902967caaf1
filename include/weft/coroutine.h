// Values pushed into a function, and values both ways.
//
//   weft::Sink<int> sum([&](auto& values) {
//     for (int v : values) total += v;
//   });
//   sum(1);
//   sum.Close();
//
//   weft::Coroutine<int, int> twice([](auto& yield, int v) {
//     for (;;) v = yield(2 * v);
//   });
//   std::optional<int> four = twice.Resume(2);
//
// Exceptions and destruction are as with a Fiber. The constructors, TryCreate()
// and done() are CoroutineBase's.

#ifndef WEFT_COROUTINE_H_
#define WEFT_COROUTINE_H_

#include <concepts>
#include <functional>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/fiber.h"
#include "weft/internal/coroutine_base.h"
#include "weft/internal/pull_range.h"

namespace weft {

// What the body of a Sink<T> reads: an input range, with begin(), end() and
// Next(), that ends when the sink is closed.
template <typename T>
class Source : public internal::PullRange<Source<T>, T> {
 public:
  explicit Source(internal::FiberRecord& fiber) noexcept : fiber_(fiber) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

 private:
  friend internal::PullRange<Source, T>;
  WEFT_ALWAYS_INLINE void* Pull() {
    if (closed_) return nullptr;
    void* value = internal::SuspendCoroutine(fiber_, nullptr);
    closed_ = value == nullptr;
    return value;
  }

  internal::FiberRecord& fiber_;
  bool closed_ = false;
};

// `sink(value)` runs the body until it asks for the value after that, and is
// false if the body had ended without taking it. Values travel as with Yielder.
template <typename T>
class Sink
    : public internal::CoroutineBase<Sink<T>, arch::Fp::kKept, Source<T>&>,
      public internal::ValueWriter<Sink<T>, T> {
  using Base = internal::CoroutineBase<Sink, arch::Fp::kKept, weft::Source<T>&>;

 public:
  using Source = weft::Source<T>;
  using Base::Base;

  // Ends the body's range and runs the body to its end. Without this call,
  // destruction unwinds the body from inside its loop.
  void Close() { Pass(nullptr); }

 private:
  friend Base;
  friend internal::ValueWriter<Sink, T>;

  static void Run(auto& body, internal::FiberRecord& fiber, void* /*word*/) {
    Source source(fiber);
    std::invoke(body, source);
  }

  WEFT_NOINLINE void RunToFirstPull() {
    internal::Resume(*this->fiber_, nullptr);
  }

  WEFT_ALWAYS_INLINE bool Pass(void* value) {
    if (this->fiber_ && this->fiber_->progress == internal::Progress::kFresh)
        [[unlikely]] {
      RunToFirstPull();
    }
    if (this->done()) return false;
    internal::Resume(*this->fiber_, value);
    return true;
  }
};

template <std::move_constructible In, std::move_constructible Out>
class Coroutine;

namespace internal {

// The `yield` of a Coroutine<In, Out>.
template <typename In, typename Out>
class Exchanger {
 public:
  Exchanger(const Exchanger&) = delete;
  Exchanger& operator=(const Exchanger&) = delete;

  WEFT_ALWAYS_INLINE In operator()(Out output) {
    Deliver(std::move(output));
    exchange_ = nullptr;  // In case of unwinding.
    exchange_ = static_cast<Exchange*>(SuspendCoroutine(fiber_, nullptr));
    if (!exchange_) [[unlikely]] {
      DieAbout(fiber_,
               "is being destroyed, but a destructor on it waits for an input");
    }
    return std::move(exchange_->input);
  }

 private:
  friend Coroutine<In, Out>;

  struct Exchange {
    In& input;
    std::optional<Out>& output;
  };

  Exchanger(FiberRecord& fiber, void* exchange) noexcept
      : fiber_(fiber), exchange_(static_cast<Exchange*>(exchange)) {}

  void Deliver(Out&& output) {
    if (exchange_) exchange_->output.emplace(std::move(output));
  }

  FiberRecord& fiber_;
  Exchange* exchange_;  // Null while the coroutine is being destroyed.
};

}  // namespace internal

// The body is called as body(yield, first_input), and `yield(output)` gives the
// next input. Both types are moved; use pointers for references.
template <std::move_constructible In, std::move_constructible Out>
class Coroutine
    : public internal::CoroutineBase<Coroutine<In, Out>, arch::Fp::kKept,
                                     internal::Exchanger<In, Out>&, In> {
  static_assert(std::is_object_v<In> && std::is_object_v<Out>);
  using Base = internal::CoroutineBase<Coroutine, arch::Fp::kKept,
                                       internal::Exchanger<In, Out>&, In>;

 public:
  using Yielder = internal::Exchanger<In, Out>;
  using Base::Base;

  // Gives what the body yields or returns next; nothing if it returns void.
  WEFT_ALWAYS_INLINE std::optional<Out> Resume(In input) {
    std::optional<Out> output;
    typename Yielder::Exchange exchange = {input, output};
    internal::Resume(internal::Require(this->fiber_), &exchange);
    return output;
  }

 private:
  friend Base;

  template <typename Function>
  static void Run(Function& body, internal::FiberRecord& fiber, void* word) {
    Yielder yield(fiber, word);
    // The resumer's copy goes away at the first yield.
    In first = std::move(yield.exchange_->input);
    if constexpr (std::is_void_v<
                      std::invoke_result_t<Function&, Yielder&, In>>) {
      std::invoke(body, yield, std::move(first));
    } else {
      yield.Deliver(std::invoke(body, yield, std::move(first)));
    }
  }
};

}  // namespace weft

#endif  // WEFT_COROUTINE_H_
