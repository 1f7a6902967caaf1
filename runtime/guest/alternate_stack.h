// An alternate signal stack for tests.

#ifndef WEFT_RUNTIME_GUEST_ALTERNATE_STACK_H_
#define WEFT_RUNTIME_GUEST_ALTERNATE_STACK_H_

#include <signal.h>

#include <cstddef>
#include <span>
#include <vector>

namespace weft::guest {

// While it exists, its thread has a small alternate signal stack.
class AlternateStack {
 public:
  AlternateStack() {
    const stack_t stack = {memory_.data(), 0, memory_.size()};
    sigaltstack(&stack, &previous_);
  }
  AlternateStack(const AlternateStack&) = delete;
  AlternateStack& operator=(const AlternateStack&) = delete;
  ~AlternateStack() { sigaltstack(&previous_, nullptr); }

  std::span<std::byte> memory() { return memory_; }
  bool IsInstalled() const {
    stack_t stack;
    return sigaltstack(nullptr, &stack) == 0 && stack.ss_sp == memory_.data() &&
           stack.ss_size == memory_.size();
  }

 private:
  std::vector<std::byte> memory_ = std::vector<std::byte>(64 << 10);
  stack_t previous_;
};

}  // namespace weft::guest

#endif  // WEFT_RUNTIME_GUEST_ALTERNATE_STACK_H_
