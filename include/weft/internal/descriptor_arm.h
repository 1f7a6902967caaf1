// One wait for a descriptor: an arm of a Select, or all of a WaitReadable.

#ifndef WEFT_INTERNAL_DESCRIPTOR_ARM_H_
#define WEFT_INTERNAL_DESCRIPTOR_ARM_H_

#include <concepts>
#include <cstddef>
#include <functional>
#include <system_error>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/select_arm.h"

namespace weft::internal {

class WEFT_API DescriptorArm : public EventArm {
 public:
  DescriptorArm(int descriptor, bool writing) noexcept;
  ~DescriptorArm();

  bool Ready() noexcept final;
  bool Enlist(Waiter& waiter) noexcept final;
  bool Leave(Waiter& waiter) noexcept final;

  // Empty unless the descriptor was found to be closed or replaced.
  std::error_code error() const noexcept;

 private:
  struct State;
  State& state() const noexcept;

  // Holds the State, so that a wait allocates nothing.
  alignas(16) mutable std::byte room_[512];
};

template <typename Function>
concept DescriptorFunction =
    std::invocable<Function&> || std::invocable<Function&, std::error_code>;

template <typename Function>
class DescriptorArmWith final : public DescriptorArm {
 public:
  DescriptorArmWith(int descriptor, bool writing, Function function)
      : DescriptorArm(descriptor, writing), function_(std::move(function)) {}

  void Run() {
    if constexpr (std::invocable<Function&, std::error_code>) {
      std::invoke(function_, error());
    } else {
      std::invoke(function_);
    }
  }

 private:
  Function function_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_DESCRIPTOR_ARM_H_
