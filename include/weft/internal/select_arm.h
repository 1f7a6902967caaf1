// What Select needs from the things that it waits for.
//
// An arm is the object that a function such as OnDone returns. Its type derives
// from EventArm, and has a member `void Run()` that calls the user's function.
// Select calls that on the one arm that happens, after all arms have left their
// lists. Only the arms of a channel are different, since they move a value.

#ifndef WEFT_INTERNAL_SELECT_ARM_H_
#define WEFT_INTERNAL_SELECT_ARM_H_

#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/wait_limit.h"

namespace weft::internal {

struct Waiter;

struct SelectArm {
  bool uses_channel = false;  // Otherwise it is an EventArm.
  bool enabled = true;
  bool enlisted = false;
};

// Waits for something that is not used up by being seen, such as the end of a
// task. Another arm may therefore happen although this one is ready.
//
// Select holds no lock during these calls, and they must not suspend the task.
// It may go through them more than once, and always begins with Ready.
class WEFT_API EventArm : public SelectArm {
 public:
  EventArm() = default;
  EventArm(const EventArm&) = delete;
  EventArm& operator=(const EventArm&) = delete;

  // Whether the arm can happen now. A failure counts, and is for Run to report.
  virtual bool Ready() noexcept = 0;

  // Arranges for `waiter`, which has a limit, to be claimed with kOk and
  // unparked once the arm is ready. Gives false instead if it is ready already.
  virtual bool Enlist(Waiter& waiter) noexcept = 0;

  // Follows each Enlist that gave true, once the waiter has its verdict, and
  // perhaps on another thread. Nothing may touch the waiter afterwards. Gives
  // whether this arm ended the wait, and is to happen.
  virtual bool Leave(Waiter& waiter) noexcept = 0;

  // For an arm that nobody will wake: Select starts over at this time. Enlist
  // may set it.
  WaitLimit::Clock::time_point look_again_at = WaitLimit::kNever;

 protected:
  ~EventArm() = default;
};

// The friend through which Select and coroutines reach the inside of a Channel,
// a Task, a Promise or a WaitGroup.
struct Access {
  template <typename Channel>
  static auto& BaseOf(Channel& channel) noexcept {
    return channel.base_;
  }
  // Its type names, as `DoneArm`, an EventArm that can be made from it and that
  // is ready when `source` is done.
  template <typename Source>
  static auto DoneStateOf(Source& source) noexcept
      -> decltype(source.done_state()) {
    return source.done_state();
  }
  // The result of a source that is done, without any wait.
  template <typename Source>
  static decltype(auto) TaskResultOf(Source& source) {
    return source.Result();
  }
};

template <typename Source>
using DoneStateFor = std::remove_pointer_t<decltype(Access::DoneStateOf(
    std::declval<Source&>()))>;

template <typename Source>
struct DoneArmFor final : DoneStateFor<Source>::DoneArm {
  explicit DoneArmFor(Source& source) noexcept
      : DoneStateFor<Source>::DoneArm(Access::DoneStateOf(source)) {}
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_SELECT_ARM_H_
