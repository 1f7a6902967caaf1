// How a coroutine waits for a task, a promise or a channel.

#ifndef WEFT_INTERNAL_AWAITERS_H_
#define WEFT_INTERNAL_AWAITERS_H_

#include <coroutine>
#include <memory>
#include <optional>
#include <utility>

#include "weft/internal/callback_waiter.h"
#include "weft/internal/channel_base.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// A step says what is awaited. Enlist gives false if there is no need to wait,
// Leave withdraws from the wait, and Finish gives the result.
template <typename Step>
class Awaiter {
 public:
  template <typename... Arguments>
  explicit Awaiter(std::in_place_t, Arguments&&... arguments)
      : wait_(new Wait(std::forward<Arguments>(arguments)...)) {}

  bool await_ready() const noexcept { return false; }

  bool await_suspend(std::coroutine_handle<> coroutine) noexcept {
    Wait& wait = *wait_;
    wait.suspended = coroutine;
    // Once it is enlisted, another thread may resume and end the coroutine.
    if (wait.step.Enlist(wait)) return true;
    wait.suspended = nullptr;
    return false;
  }

  decltype(auto) await_resume() { return wait_->step.Finish(); }

 private:
  // It is apart from the coroutine's frame, because a waker that has claimed
  // several waits resumes them in turn, and one coroutine may destroy the next.
  struct Wait final : CallbackWaiter {
    template <typename... Arguments>
    explicit Wait(Arguments&&... arguments)
        : CallbackWaiter(&Resume),
          step(std::forward<Arguments>(arguments)...) {}

    static void Resume(Waiter& waiter) noexcept {
      auto* self = static_cast<Wait*>(&waiter);
      if (!self->suspended) return delete self;  // Its coroutine is gone.
      std::exchange(self->suspended, nullptr).resume();
    }

    std::coroutine_handle<> suspended;
    Step step;
  };

  struct Withdraw {
    void operator()(Wait* wait) const noexcept {
      if (std::exchange(wait->suspended, nullptr)) {
        if (!wait->Claim(WaitStatus::kCancelled)) return;  // Resume frees it.
        wait->step.Leave(*wait);
      }
      delete wait;
    }
  };

  std::unique_ptr<Wait, Withdraw> wait_;
};

// `Source` is a Task, or a reference to a Task or a Promise.
template <typename Source>
class DoneStep {
 public:
  explicit DoneStep(Source&& source) noexcept
      : source_(std::forward<Source>(source)) {}

  bool Enlist(Waiter& waiter) noexcept {
    return arm_.emplace(source_).Enlist(waiter);
  }
  void Leave(Waiter& waiter) noexcept { arm_->Leave(waiter); }
  decltype(auto) Finish() { return Access::TaskResultOf(source_); }

 private:
  Source source_;
  std::optional<DoneArmFor<Source>> arm_;
};

template <typename T>
class ReceiveStep {
 public:
  explicit ReceiveStep(ChannelBase& channel) noexcept : channel_(channel) {}

  bool Enlist(Waiter& waiter) noexcept {
    return channel_.CompleteOrEnlist(receive_, waiter);
  }
  void Leave(Waiter&) noexcept { channel_.Leave(receive_); }
  std::optional<T> Finish() {
    receive_.FinishReceive(value_);
    return std::move(value_);
  }

 private:
  ChannelBase& channel_;
  std::optional<T> value_;
  TransferOf<T> receive_{&value_};
};

// `Offer` is T for a copy of the caller's value, and T& for the value itself.
template <typename T, typename Offer>
class SendStep {
 public:
  SendStep(ChannelBase& channel, const Offer& value)
      : channel_(channel), value_(value) {}

  bool Enlist(Waiter& waiter) noexcept {
    return channel_.CompleteOrEnlist(send_, waiter);
  }
  void Leave(Waiter&) noexcept { channel_.Leave(send_); }
  bool Finish() { return send_.FinishSend(); }

 private:
  ChannelBase& channel_;
  Offer value_;
  TransferOf<T> send_{value_};
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_AWAITERS_H_
