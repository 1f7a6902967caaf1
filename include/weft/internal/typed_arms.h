// The arms that the functions of weft/select.h return.

#ifndef WEFT_INTERNAL_TYPED_ARMS_H_
#define WEFT_INTERNAL_TYPED_ARMS_H_

#include <concepts>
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

template <Arm... Arms>
WEFT_ALWAYS_INLINE WaitStatus RunChosen(const Selection& selection,
                                        Arms&... arms) {
  static_cast<void>(
      ((selection.chosen() == &arms && (arms.Run(), true)) || ...));
  return selection.status();
}

template <typename T, typename Function>
class ReceiveArm : public ChannelArm {
 public:
  ReceiveArm(ChannelBase& base, Function&& function)
      : ChannelArm(base), function_(std::move(function)) {
    transfer = &receive_;
  }

  void Run() {
    receive_.thrown.Rethrow();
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
  SendArm(ChannelBase& base, const Offer& value, Function&& function)
      : ChannelArm(base), value_(value), function_(std::move(function)) {
    transfer = &send_;
  }

  void Run() {
    std::invoke(std::move(function_),
                send_.Finish(send_.result == Transfer::Result::kMoved));
  }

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

  // The source is first used here, so that OnlyIf may leave out an empty Task.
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
