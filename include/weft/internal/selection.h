// One call of Select, without the types of its arms. runtime/sync/select.cc
// explains how it works.

#ifndef WEFT_INTERNAL_SELECTION_H_
#define WEFT_INTERNAL_SELECTION_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/channel_base.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

struct ChannelArm : SelectArm {
  explicit ChannelArm(ChannelBase& base) noexcept
      : SelectArm{.uses_channel = true}, channel(&base) {}

  bool holds_lock = false;
  ChannelBase* channel;
  Transfer* transfer;
};

WEFT_API std::uint64_t SharedRandomBits() noexcept;

// Each worker has a linear congruential generator, whose high bits are good.
// Plain threads use a shared one, which spares the host's thread-local space.
WEFT_ALWAYS_INLINE std::size_t RandomBelow(std::size_t bound) noexcept {
  WorkerBase* worker = CurrentWorker();
  const std::uint64_t bits =
      worker && worker->random_bits ? worker->random_bits : SharedRandomBits();
  if (worker) worker->random_bits = bits * 6364136223846793005 + 1;
  return static_cast<std::size_t>(((bits >> 32) * bound) >> 32);
}

// What a Select does if the arm that it drew first has not happened at once.
class WEFT_API Selection {
 public:
  // Reorders `arms`, beginning with the one at `first`.
  Selection(std::span<SelectArm*> arms, std::size_t first) noexcept
      : arms_(arms) {
    std::swap(arms[0], arms[first]);
  }

  WEFT_ALWAYS_INLINE void Wait(const WaitLimit& limit) noexcept {
    do {
      Perform(Begin(limit));
    } while (enlisted_ && !End());
  }
  // Never suspends, and ends with kTimedOut in place of waiting.
  void Try() noexcept;

  WaitStatus status() const noexcept { return status_; }
  // Null unless the status is kOk.
  const SelectArm* chosen() const noexcept { return chosen_; }

 private:
  PendingSwitch Begin(const WaitLimit& limit) noexcept;
  // False if the selection must start over.
  bool End() noexcept;

  inline bool EndOrKeepLocks() noexcept;
  inline void OrderTheRest() noexcept;
  inline void TryChannels(std::span<SelectArm*> arms,
                          Registration*& woken) noexcept;
  void LockInAddressOrder() noexcept;
  inline void Unlock() noexcept;
  inline PendingSwitch EnlistAndPark(const WaitLimit& limit) noexcept;

  std::span<SelectArm*> arms_;
  SelectArm* chosen_ = nullptr;
  WaitStatus status_ = WaitStatus::kOk;
  bool enlisted_ = false;
  bool looks_again_ = false;  // It parks until an arm's time, not the limit's.
  WaiterRoom room_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_SELECTION_H_
