// The rules of the calls that pass control: Run, Switch, ReturnToThread and the
// two that attach a context. `Host` is as in rules.h.

#ifndef WEFT_RUNTIME_GUEST_TRANSFER_RULES_H_
#define WEFT_RUNTIME_GUEST_TRANSFER_RULES_H_

#include <cstdint>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/record.h"
#include "runtime/guest/rules.h"
#include "weft/arch/attributes.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

enum class Transfer : std::uint8_t { kRun, kSwitch, kReturnToThread };

// Who makes a call.
struct Caller {
  const Record* fiber;  // Null off a fiber.
  bool may_run;         // Off a fiber, and not in a switch observer.
};

// The fiber that a call names, and the context to attach, if any.
struct TransferArguments {
  Address fiber;
  Address context;
  std::uint64_t context_size;
};

// A claimed fiber and the state that it had. With no record, the thread.
struct Target {
  Record* record = nullptr;
  Resume resume = Resume::kRunning;
};

template <Transfer kCall, typename Host>
WEFT_ALWAYS_INLINE std::int32_t ClaimTarget(Host& host, Caller caller,
                                            const TransferArguments& given,
                                            Target& target) {
  if (const auto error = CheckPointers(given.fiber, given.context)) {
    return error;
  }
  Record* const record = host.library().fibers.Find(given.fiber);
  if (!record) return SCE_FIBER_ERROR_INVALID;
  if (kCall == Transfer::kRun ? !caller.may_run : !caller.fiber) {
    return SCE_FIBER_ERROR_PERMISSION;
  }
  if (const auto error = CheckContextSize(given.context, given.context_size,
                                          Host::kContextLimits)) {
    return error;
  }
  if (given.context && SlotOf(*record).context()) {
    return SCE_FIBER_ERROR_INVALID;
  }
  const Resume resume = Claim<IsRunnable>(*record, given.fiber);
  if (resume == Resume::kRunning) return SCE_FIBER_ERROR_STATE;
  AnnotateClaim(*record);
  target = {record, resume};
  // Another thread may have attached a context just before the claim.
  return (given.context && record->context) || IsWiped(host, *record, resume)
             ? SCE_FIBER_ERROR_INVALID
             : SCE_OK;
}

// Undoes ClaimTarget.
WEFT_ALWAYS_INLINE void ReleaseTarget(Target target) {
  if (target.record) Publish(*target.record, target.resume);
}

// Does all of a call but passing control. After SCE_OK the target is claimed
// and has its context. After any other result nothing has changed.
template <Transfer kCall, typename Host>
WEFT_ALWAYS_INLINE std::int32_t BeginTransfer(Host& host, Caller caller,
                                              const TransferArguments& given,
                                              Target& target) {
  std::int32_t status = SCE_OK;
  if constexpr (kCall != Transfer::kReturnToThread) {
    status = ClaimTarget<kCall>(host, caller, given, target);
  } else if (!caller.fiber) {
    status = SCE_FIBER_ERROR_PERMISSION;
  }
  if (const Record* const self = caller.fiber;
      kCall != Transfer::kRun && status == SCE_OK && self->context &&
      !HasSignature(host, *self) && !self->overflow_reported) {
    status = kOverflowed;
  }
  if (status == SCE_OK && given.context) {
    host.Probe(given.context, given.context_size,
               SlotOf(*target.record).flags());
  }
  if (host.faulted()) status = kFaulted;
  if (status != SCE_OK) [[unlikely]] {
    ReleaseTarget(target);
  } else if (given.context) [[unlikely]] {
    DescriptionSlot& slot = SlotOf(*target.record);
    PrepareContext(host, given.context, given.context_size, slot.flags());
    slot.Attach(given.context, given.context_size);
    target.record->context = given.context;
  }
  return status;
}

// A context-less fiber has its frames on the stack of the thread, so it loses
// them when it passes control, and starts afresh the next time.
WEFT_ALWAYS_INLINE bool KeepsFrames(const Record& fiber) {
  return fiber.context != 0;
}

template <typename Host>
WEFT_ALWAYS_INLINE void Deliver(Host& host, std::uint64_t value, Address out) {
  if (out) host.Store(out, value);
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_TRANSFER_RULES_H_
