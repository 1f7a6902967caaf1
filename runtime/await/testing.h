#ifndef WEFT_RUNTIME_AWAIT_TESTING_H_
#define WEFT_RUNTIME_AWAIT_TESTING_H_

#include <coroutine>
#include <exception>
#include <utility>

namespace weft::test {

// A coroutine that starts at once, and is destroyed with this object.
class Eager {
 public:
  struct promise_type {
    Eager get_return_object() {
      return Eager(std::coroutine_handle<promise_type>::from_promise(*this));
    }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };

  Eager(Eager&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Eager() {
    if (handle_) handle_.destroy();
  }

  bool done() const { return handle_.done(); }

 private:
  explicit Eager(std::coroutine_handle<> handle) : handle_(handle) {}

  std::coroutine_handle<> handle_;
};

}  // namespace weft::test

#endif  // WEFT_RUNTIME_AWAIT_TESTING_H_
