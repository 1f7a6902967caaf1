// Values pushed into a function, and values both ways.
//
//   weft::Sink<int> sum([&](auto& values) { for (int v : values) total += v;
//   }); sum(1); sum.Close();
//
//   weft::Coroutine<int, int> twice([](auto& yield, int v) {
//     for (;;) v = yield(2 * v);
//   });
//   std::optional<int> four = twice.Resume(2);
//
// Exceptions and destruction are as with a Fiber.

#ifndef WEFT_COROUTINE_H_
#define WEFT_COROUTINE_H_

#include <concepts>
#include <functional>
#include <optional>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/fiber.h"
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
class Sink : public internal::Lender<Sink<T>, T> {
 public:
  using Source = weft::Source<T>;

  // A sink that takes nothing.
  Sink() = default;

  // Throws std::system_error.
  template <typename Function>
    requires std::invocable<std::decay_t<Function>&, Source&>
  explicit Sink(Function&& body, const FiberOptions& options = {})
      : fiber_(internal::MakeFiber<Body<std::decay_t<Function>>>(
            internal::FiberKind::kCoroutine, std::forward<Function>(body),
            options)) {}

  // As the constructor, but a failure sets `error` and gives a sink that is
  // done.
  template <typename Function>
  static Sink TryCreate(Function&& body, const FiberOptions& options,
                        std::error_code& error) {
    error.clear();
    Sink sink;
    sink.fiber_ = internal::TryMakeFiber<Body<std::decay_t<Function>>>(
        internal::FiberKind::kCoroutine, std::forward<Function>(body), options,
        error);
    return sink;
  }

  // Ends the body's range and runs the body to its end. Without this call,
  // destruction unwinds the body from inside its loop.
  void Close() { Lend(nullptr); }

  bool done() const noexcept { return internal::IsDone(fiber_); }

 private:
  friend internal::Lender<Sink, T>;

  template <typename Function>
  struct Body {
    void operator()(internal::FiberRecord& fiber, void*) {
      Source source(fiber);
      std::invoke(function, source);
    }
    Function function;
  };

  __attribute__((noinline)) void RunToFirstPull() {
    internal::Resume(*fiber_, nullptr);
  }

  WEFT_ALWAYS_INLINE bool Lend(void* value) {
    if (fiber_ && fiber_->progress == internal::Progress::kFresh) [[unlikely]] {
      RunToFirstPull();
    }
    if (done()) return false;
    internal::Resume(*fiber_, value);
    return true;
  }

  internal::FiberPtr fiber_;
};

// The body is called as body(yield, first_input), and `yield(output)` gives the
// next input. Both types are moved; use pointers for references.
template <std::move_constructible In, std::move_constructible Out>
class Coroutine {
  static_assert(std::is_object_v<In> && std::is_object_v<Out>);

  struct Exchange {
    In& input;
    std::optional<Out>& output;
  };

 public:
  class Yielder {
   public:
    Yielder(const Yielder&) = delete;
    Yielder& operator=(const Yielder&) = delete;

    WEFT_ALWAYS_INLINE In operator()(Out output) {
      Deliver(std::move(output));
      exchange_ = nullptr;  // In case of unwinding.
      exchange_ =
          static_cast<Exchange*>(internal::SuspendCoroutine(fiber_, nullptr));
      if (!exchange_) [[unlikely]] {
        internal::DieAbout(fiber_,
                           "is being destroyed, but a destructor on it waits "
                           "for an input");
      }
      return std::move(exchange_->input);
    }

   private:
    friend Coroutine;
    Yielder(internal::FiberRecord& fiber, Exchange* exchange) noexcept
        : fiber_(fiber), exchange_(exchange) {}

    void Deliver(Out&& output) {
      if (exchange_) exchange_->output.emplace(std::move(output));
    }

    internal::FiberRecord& fiber_;
    Exchange* exchange_;  // Null while the coroutine is being destroyed.
  };

  // No coroutine. It counts as done.
  Coroutine() = default;

  // Throws std::system_error.
  template <typename Function>
    requires std::invocable<std::decay_t<Function>&, Yielder&, In>
  explicit Coroutine(Function&& body, const FiberOptions& options = {})
      : fiber_(internal::MakeFiber<Body<std::decay_t<Function>>>(
            internal::FiberKind::kCoroutine, std::forward<Function>(body),
            options)) {}

  // As the constructor, but a failure sets `error` and gives no coroutine.
  template <typename Function>
  static Coroutine TryCreate(Function&& body, const FiberOptions& options,
                             std::error_code& error) {
    error.clear();
    Coroutine coroutine;
    coroutine.fiber_ = internal::TryMakeFiber<Body<std::decay_t<Function>>>(
        internal::FiberKind::kCoroutine, std::forward<Function>(body), options,
        error);
    return coroutine;
  }

  // Gives what the body yields or returns next; nothing if it returns void.
  WEFT_ALWAYS_INLINE std::optional<Out> Resume(In input) {
    std::optional<Out> output;
    Exchange exchange = {input, output};
    internal::Resume(internal::Require(fiber_), &exchange);
    return output;
  }

  bool done() const noexcept { return internal::IsDone(fiber_); }

 private:
  template <typename Function>
  struct Body {
    void operator()(internal::FiberRecord& fiber, void* word) {
      Yielder yield(fiber, static_cast<Exchange*>(word));
      // The resumer's copy goes away at the first yield.
      In first = std::move(yield.exchange_->input);
      if constexpr (std::is_void_v<
                        std::invoke_result_t<Function&, Yielder&, In>>) {
        std::invoke(function, yield, std::move(first));
      } else {
        yield.Deliver(std::invoke(function, yield, std::move(first)));
      }
    }
    Function function;
  };

  internal::FiberPtr fiber_;
};

}  // namespace weft

#endif  // WEFT_COROUTINE_H_
