#include "runtime/fiber/other_copies.h"

#include <algorithm>

#include "arch/copy_note.h"
#include "runtime/base/modules.h"
#include "runtime/base/system_stack.h"
#include "weft/arch/attributes.h"
#include "weft/internal/fatal.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {
namespace {

// Copies of different versions exchange these, so the values are fixed.
enum Activity : int { kNothing = 0, kFiber = 1, kTask = 2 };

}  // namespace

// What this copy runs on the calling thread. `askers_slot` is the RunningSlot
// of the copy that asks: two that the dynamic linker has given one slot are
// one.
extern "C" WEFT_LOCAL WEFT_USED int weft_copy_activity(
    const void* askers_slot) noexcept {
  Activity activity = kNothing;
  if (askers_slot == &RunningSlot()) return activity;
  for (const FiberRecord* fiber = RunningSlot();
       fiber && fiber->kind != FiberKind::kThread; fiber = fiber->parent) {
    activity =
        std::max(activity, fiber->kind == FiberKind::kTask ? kTask : kFiber);
  }
  return activity;
}

WEFT_DEFINE_COPY_NOTE(weft_copy_activity);

namespace {

void Refuse(Activity least) {
  // The search takes the dynamic linker's lock, which most callers are spared.
  if (Holds(TrustedSystemStack(), WEFT_FRAME_ADDRESS())) return;
  if (os::AskCopies(&RunningSlot()) >= least) {
    Die("two copies of Weft have met: one was called on a fiber or task of the "
        "other. Link the program and its plugins to the shared library");
  }
}

}  // namespace

void RefuseFiberOfAnotherCopy() noexcept { Refuse(kFiber); }

void RefuseTaskOfAnotherCopy() noexcept { Refuse(kTask); }

}  // namespace weft::internal
