// The arms that the functions of weft/select.h return.

#ifndef WEFT_INTERNAL_TYPED_ARMS_H_
#define WEFT_INTERNAL_TYPED_ARMS_H_

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/channel_base.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/selection.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// A reference is none, so an arm cannot be used twice by accident.
template <typename Type>
concept Arm = std::derived_from<Type, SelectArm>;

template <typename Source>
concept CanBeDone = requires(Source& source) { Access::DoneStateOf(source); };

// Tries the arm if it is a channel's. If that has to wait, it keeps the lock.
template <Arm Type>
WEFT_ALWAYS_INLINE bool EndsAtOnce([[maybe_unused]] Type& arm) noexcept {
  if constexpr (std::derived_from<Type, ChannelArm>) {
    if (!arm.enabled) return false;
    if (arm.channel->EndOrKeepLock(*arm.transfer, Type::kDirection))
      return true;
    arm.holds_lock = true;
  }
  return false;
}

// Refuses an empty Task, even if another arm is drawn first and is ready.
template <Arm Type>
WEFT_ALWAYS_INLINE void RequireSourceOf([[maybe_unused]] Type& arm) noexcept {
  if constexpr (requires { arm.source(); }) {
    if (arm.enabled) static_cast<void>(Access::DoneStateOf(arm.source()));
  }
}

// Makes one arm happen, and runs it. `go_on` takes a Selection to its end.
//
// Under load, the arm that is drawn first is usually ready. No processor can
// predict which that is, and a wrong guess costs least if it is found before
// the channel's lock is taken. So the code branches on the draw at once.
template <typename GoOn, Arm... Arms>
WEFT_ALWAYS_INLINE WaitStatus SelectAmong(GoOn go_on, Arms&... arms) {
  static_assert(sizeof...(Arms) > 0, "a Select needs at least one arm");
  (RequireSourceOf(arms), ...);
  const std::size_t first = RandomBelow(sizeof...(Arms));
  const SelectArm* chosen = nullptr;
  std::size_t index = 0;
  static_cast<void>(((index++ == first &&
                      (chosen = EndsAtOnce(arms) ? &arms : nullptr, true)) ||
                     ...));
  if (!chosen) {
    SelectArm* order[] = {&arms...};
    Selection selection(order, first);
    go_on(selection);
    chosen = selection.chosen();
    if (!chosen) return selection.status();
  }
  static_cast<void>(((chosen == &arms && (arms.Run(), true)) || ...));
  return WaitStatus::kOk;
}

template <typename T, typename Function>
class ReceiveArm : public ChannelArm {
 public:
  static constexpr Direction kDirection = Direction::kReceive;

  ReceiveArm(ChannelBase& base, Function&& function)
      : ChannelArm(base), function_(std::move(function)) {
    transfer = &receive_;
  }

  void Run() {
    receive_.FinishReceive(value_);
    std::invoke(std::move(function_), std::move(value_));
  }

 private:
  std::optional<T> value_;
  TransferOf<T> receive_{&value_};
  Function function_;
};

// `Offer` is T for a copy of the caller's value, and T& for the value itself.
template <typename T, typename Offer, typename Function>
class SendArm : public ChannelArm {
 public:
  static constexpr Direction kDirection = Direction::kSend;

  SendArm(ChannelBase& base, const Offer& value, Function&& function)
      : ChannelArm(base), value_(value), function_(std::move(function)) {
    transfer = &send_;
  }

  void Run() { std::invoke(std::move(function_), send_.FinishSend()); }

 private:
  Offer value_;
  TransferOf<T> send_{value_};
  Function function_;
};

template <typename Source, typename Function>
class DoneArm final : public EventArm {
 public:
  DoneArm(Source& source, Function&& function)
      : source_(source), function_(std::move(function)) {}

  Source& source() const noexcept { return source_; }

  // Not in the constructor, so that OnlyIf may leave out an empty Task.
  bool Ready() noexcept override { return arm_.emplace(source_).Ready(); }
  bool Enlist(Waiter& waiter) noexcept override { return arm_->Enlist(waiter); }
  bool Leave(Waiter& waiter) noexcept override { return arm_->Leave(waiter); }

  void Run() { std::invoke(std::move(function_)); }

 private:
  Source& source_;
  std::optional<DoneArmFor<Source>> arm_;
  Function function_;
};

template <typename Function>
class TimeoutArm final : public EventArm {
 public:
  TimeoutArm(const WaitLimit& time, Function&& function)
      : function_(std::move(function)) {
    look_again_at = time.deadline();
  }

  bool Ready() noexcept override {
    return look_again_at <= WaitLimit::Clock::now();
  }
  bool Enlist(Waiter&) noexcept override { return true; }
  bool Leave(Waiter&) noexcept override { return false; }

  void Run() { std::invoke(std::move(function_)); }

 private:
  Function function_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_TYPED_ARMS_H_
