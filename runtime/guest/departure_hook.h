// What a scheduler must know about guest fibers. It links none of their code.

#ifndef WEFT_RUNTIME_GUEST_DEPARTURE_HOOK_H_
#define WEFT_RUNTIME_GUEST_DEPARTURE_HOOK_H_

namespace weft::guest::internal {

// ThreadState::guest points to one, on a thread that has run a guest fiber.
struct DepartureHook {
  // Call it before suspending a task. If that is running a guest fiber, this
  // makes the switch, with the thread off the fiber meanwhile, and gives true
  // once the task is back, on any thread.
  bool (*switch_if_on_fiber)(void** save, void* to);
};

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_DEPARTURE_HOOK_H_
