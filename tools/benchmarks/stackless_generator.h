// A recursive generator of ints on C++20 coroutines. It works as std::generator
// does with elements_of: the reader resumes the innermost call directly, so a
// value costs the same at any depth, and each call has a frame on the heap.

#ifndef WEFT_TOOLS_BENCHMARKS_STACKLESS_GENERATOR_H_
#define WEFT_TOOLS_BENCHMARKS_STACKLESS_GENERATOR_H_

#include <coroutine>
#include <cstdlib>
#include <utility>

namespace weft::benchmarks {

class StacklessGenerator {
  struct Promise;
  using Handle = std::coroutine_handle<Promise>;

  // Suspends one call, and goes on with another.
  struct Jump : std::suspend_always {
    auto await_suspend(Handle) const noexcept { return to; }
    std::coroutine_handle<> to;
  };

  struct Promise {
    StacklessGenerator get_return_object() {
      return StacklessGenerator(Handle::from_promise(*this));
    }
    static std::suspend_always initial_suspend() { return {}; }
    std::suspend_always yield_value(const int& yielded) const {
      root->value = &yielded;
      return {};
    }
    // `nested` is a temporary, which lives until this call is resumed.
    Jump yield_value(const StacklessGenerator& nested) {
      nested.handle_.promise().root = root;
      nested.handle_.promise().parent = Handle::from_promise(*this);
      return {{}, root->innermost = nested.handle_};
    }
    Jump final_suspend() const noexcept {
      if (!parent) return {{}, std::noop_coroutine()};
      return {{}, root->innermost = parent};
    }
    static void return_void() {}
    static void unhandled_exception() { std::abort(); }

    Promise* root = this;
    Handle parent;
    // Only the root's are used.
    Handle innermost = Handle::from_promise(*this);
    const int* value = nullptr;
  };

 public:
  using promise_type = Promise;

  StacklessGenerator(StacklessGenerator&& other) noexcept
      : handle_(std::exchange(other.handle_, {})) {}
  ~StacklessGenerator() {
    if (handle_) handle_.destroy();
  }

  // Null at the end.
  const int* Next() {
    handle_.promise().innermost.resume();
    return handle_.done() ? nullptr : handle_.promise().value;
  }

 private:
  explicit StacklessGenerator(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace weft::benchmarks

#endif  // WEFT_TOOLS_BENCHMARKS_STACKLESS_GENERATOR_H_
