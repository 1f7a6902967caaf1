// Interrupts x86-64 code after each instruction, by the trap flag.

#ifndef WEFT_RUNTIME_GUEST_STEPPING_H_
#define WEFT_RUNTIME_GUEST_STEPPING_H_

#include <signal.h>
#include <ucontext.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <utility>

namespace weft::guest {

class Stepper {
 public:
  // `flags` are those of the signal's handler, which calls `on_step`.
  Stepper(int flags, std::function<void()> on_step)
      : on_step_(std::move(on_step)) {
    current_ = this;
    struct sigaction action = {};
    action.sa_sigaction = OnTrap;
    action.sa_flags = SA_SIGINFO | flags;
    sigaction(SIGTRAP, &action, nullptr);
  }
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;
  ~Stepper() { signal(SIGTRAP, SIG_DFL); }

  // The calling thread is stepped from here on, through any switch.
  void Start() {
    stepping_ = true;
    raise(SIGTRAP);
  }
  void Stop() { stepping_ = false; }
  std::size_t steps() const { return steps_; }

 private:
  static void OnTrap(int /*signal*/, siginfo_t* /*info*/, void* context) {
    constexpr greg_t kTrapFlag = 0x100;
    greg_t& flags =
        static_cast<ucontext_t*>(context)->uc_mcontext.gregs[REG_EFL];
    flags = current_->stepping_ ? flags | kTrapFlag : flags & ~kTrapFlag;
    if (!current_->stepping_) return;
    ++current_->steps_;
    current_->on_step_();
  }

  static inline Stepper* current_;
  std::function<void()> on_step_;
  std::atomic<bool> stepping_ = false;
  std::atomic<std::size_t> steps_ = 0;
};

}  // namespace weft::guest

#endif  // WEFT_RUNTIME_GUEST_STEPPING_H_
