// One wait for an operation of Asio, whatever its result. Part of weft/asio.h.
//
// The operation points into its caller's stack, so the caller goes on only when
// Asio has finished with everything that belongs to the wait: the completion
// handler, the function that starts the operation, and a limit's timer. Each of
// them has an AsioWait::Hold, and the last to let go ends the wait.

#ifndef WEFT_INTERNAL_ASIO_WAIT_H_
#define WEFT_INTERNAL_ASIO_WAIT_H_

#include <atomic>
#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include "weft/fiber.h"
#include "weft/internal/asio_flavor.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {
inline namespace WEFT_ASIO_FLAVOR {

class AsioWait {
 public:
  using Strand = asio::strand<asio::any_io_executor>;

  class Hold {
   public:
    explicit Hold(AsioWait& wait) noexcept : wait_(&wait) {}
    Hold(Hold&& other) noexcept : wait_(std::exchange(other.wait_, nullptr)) {}
    // Asio destroys a function without calling it when its context goes.
    ~Hold() {
      if (wait_ && wait_->DropHold()) wait_->End(/*is_discarded=*/true);
    }
    // May run the waiting Fiber, and throws what leaves its body.
    WEFT_ALWAYS_INLINE void Release() {
      AsioWait& wait = *std::exchange(wait_, nullptr);
      if (wait.DropHold()) wait.End(/*is_discarded=*/false);
    }
    AsioWait* operator->() const noexcept { return wait_; }

   private:
    AsioWait* wait_;
  };

  // It starts with the hold of the completion handler.
  WEFT_ALWAYS_INLINE explicit AsioWait(Waiter& caller) noexcept
      : caller_(caller), fiber_(caller.task ? nullptr : CallingFiber()) {}
  AsioWait(const AsioWait&) = delete;
  AsioWait& operator=(const AsioWait&) = delete;

  // Only for the owner of a hold.
  Hold NewHold() noexcept {
    holds_.fetch_add(1, std::memory_order_relaxed);
    return Hold(*this);
  }

  // A Fiber runs where Asio resumes it, as a callback does. A task or a blocked
  // thread is a stranger there, and must hand its operation to the executor.
  bool caller_is_fiber() const noexcept { return fiber_ != nullptr; }

  asio::cancellation_slot slot() noexcept { return signal_.slot(); }

  // Calls `initiate`, unless the caller has been destroyed meanwhile. Opaque,
  // because Asio reads thread-locals, and the caller may change threads.
  template <typename Initiate>
  WEFT_OPAQUE void Start(Initiate&& initiate) noexcept {
    WEFT_SIDE_EFFECT();
    if (is_orphan_) return;
    CallCatching(initiate, [this] { failure_ = std::current_exception(); });
  }

  // The operation's steps and its cancellation must never run at once, however
  // many threads run the context. So they share a strand.
  void PrepareLimit(const asio::any_io_executor& executor,
                    const WaitLimit& limit) {
    limit_ = std::make_unique<Limit>(asio::make_strand(executor), limit);
    has_limit_ = true;
  }
  const Strand& strand() const noexcept { return limit_->strand; }

  // These two are called on the strand.
  void WatchLimit() {
    if (!limit_->is_pending || failure_) return;
    const WaitLimit& limit = limit_->limit;
    if (const WaitStatus reached = limit.Check(); reached != WaitStatus::kOk) {
      return Cancel(reached);
    }
    limit_->on_stop.emplace(limit.stop_token(), OnStop{this});
    if (limit.deadline() == WaitLimit::kNever) return;
    CallAt(limit.deadline(),
           [](AsioWait& wait) { wait.Cancel(WaitStatus::kTimedOut); });
  }
  void EndLimit() {
    limit_->is_pending = false;
    if (limit_->timer) limit_->timer->cancel();
  }

  // Returns when the wait has ended. If the calling Fiber is destroyed first,
  // it gives false, and the last hold will call `destroy`.
  WEFT_ALWAYS_INLINE bool Suspend(void (*destroy)(AsioWait&) noexcept) {
    if (!fiber_) {
      Perform(BeginPark(caller_, kWhat));
      return true;
    }
    if (ended_at_once_) return true;
    FiberRecord& fiber = *fiber_;
    fiber.waiting_for = kWhat;
    const void* const word = SwitchOutOfThisFiber();
    fiber.waiting_for = nullptr;
    if (word == this) [[likely]] {
      return true;
    }
    if (!IsErrorWord(word)) {
      DieAbout(fiber, "was resumed while it waits for an operation of Asio");
    }
    if (has_ended_) {
      destroy(*this);
    } else {
      is_orphan_ = true;
      destroy_ = destroy;
      signal_.emit(asio::cancellation_type::terminal);
    }
    return false;
  }

  bool timed_out() const noexcept { return status_ == WaitStatus::kTimedOut; }
  const std::exception_ptr& failure() const noexcept { return failure_; }

 private:
  static constexpr const char* kWhat = "an operation of Asio";

  struct OnStop {
    void operator()() const { wait->CancelFromAnyThread(); }
    AsioWait* wait;
  };

  struct Limit {
    Limit(Strand on, WaitLimit ends_at)
        : strand(std::move(on)), limit(std::move(ends_at)) {}

    Strand strand;
    WaitLimit limit;
    bool is_pending = true;
    std::optional<asio::steady_timer> timer;
    // Last, since its destructor waits for a call that uses the rest.
    std::optional<std::stop_callback<OnStop>> on_stop;
  };

  WEFT_ALWAYS_INLINE static FiberRecord* CallingFiber() noexcept {
    FiberRecord* running = RunningSlot();
    if (running && running->kind == FiberKind::kPlain) return running;
    return this_fiber::Exists() ? &SuspendableFiber() : nullptr;
  }

  // Calls `action` on the strand, unless the operation ends first. If the timer
  // cannot be set, the operation is cancelled and the call throws.
  template <typename Action>
  void CallAt(WaitLimit::Clock::time_point time, Action action) {
    const auto set_timer = [&] {
      limit_->timer.emplace(strand(), time);
      limit_->timer->async_wait([hold = NewHold(), action](AsioError) mutable {
        // With no other hold, the completion handler has been discarded.
        if (hold->limit_->is_pending && hold->holds_ > 1) {
          action(*hold.operator->());
        }
        hold.Release();
      });
    };
    CallCatching(set_timer, [this] {
      failure_ = std::current_exception();
      signal_.emit(asio::cancellation_type::terminal);
    });
  }

  void Cancel(WaitStatus reason) {
    if (!limit_->is_pending || status_ != WaitStatus::kOk) return;
    status_ = reason;
    KeepCancelling(std::chrono::milliseconds(1));
  }

  // A composed operation that is between two steps may miss the signal.
  void KeepCancelling(std::chrono::milliseconds pause) {
    signal_.emit(asio::cancellation_type::terminal);
    if (!limit_->is_pending) return;
    CallAt(WaitLimit::Clock::now() + pause,
           [pause](AsioWait& wait) { wait.KeepCancelling(2 * pause); });
  }

  void CancelFromAnyThread() {
    int holds = holds_.load();
    do {
      if (holds == 0) return;
    } while (!holds_.compare_exchange_weak(holds, holds + 1));
    const auto post = [this] {
      Hold own(*this);
      asio::post(Strand(strand()), [hold = std::move(own)]() mutable {
        hold->Cancel(WaitStatus::kCancelled);
        hold.Release();
      });
    };
    // A stop callback must not throw. Without memory, the operation goes on.
    CallCatching(post, [] {});
  }

  // True for the last. Only a limit can add a hold without having one.
  WEFT_ALWAYS_INLINE bool DropHold() noexcept {
    return (!has_limit_ && holds_.load(std::memory_order_acquire) == 1) ||
           holds_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  WEFT_ALWAYS_INLINE void End(bool is_discarded) {
    if (has_limit_) [[unlikely]] {
      // Here, because the context may be gone by the time the caller runs.
      limit_->on_stop.reset();
      limit_.reset();
    }
    if (is_orphan_) [[unlikely]] {
      return destroy_(*this);
    }
    if (!fiber_) {
      caller_.Claim(WaitStatus::kOk);
      return Unpark(caller_);
    }
    FiberRecord& fiber = *fiber_;
    while (!PeekFrame(fiber) && !fiber.hibernation) {
      // The fiber is still starting the operation, here or on another thread.
      if (&Thread() == callers_thread_) {
        ended_at_once_ = true;
        return;
      }
      std::this_thread::yield();
    }
    if (is_discarded) [[unlikely]] {
      // Its sockets must be destroyed now, while their context still exists.
      has_ended_ = true;
      EndFiber(fiber);
    } else if (fiber.fp == arch::Fp::kShared) {
      Resume<arch::Fp::kShared>(fiber, this);
    } else {
      Resume<arch::Fp::kKept>(fiber, this);
    }
  }

  Waiter& caller_;
  FiberRecord* const fiber_;  // Null if `caller_` is to be parked.
  const ThreadState* const callers_thread_ = &Thread();
  std::atomic<int> holds_ = 1;
  bool has_limit_ = false;
  bool ended_at_once_ = false;
  bool has_ended_ = false;
  bool is_orphan_ = false;
  WaitStatus status_ = WaitStatus::kOk;
  void (*destroy_)(AsioWait&) noexcept = nullptr;
  asio::cancellation_signal signal_;
  std::unique_ptr<Limit> limit_;
  std::exception_ptr failure_;  // Of starting the operation.
};

}  // namespace WEFT_ASIO_FLAVOR
}  // namespace weft::internal

#endif  // WEFT_INTERNAL_ASIO_WAIT_H_
