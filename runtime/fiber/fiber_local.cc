#include "weft/fiber_local.h"

#include <cstdint>
#include <mutex>

#include "runtime/fiber/local_keys.h"
#include "runtime/fiber/local_table.h"
#include "runtime/fiber/other_copies.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {

UntypedLocal::~UntypedLocal() {
  // Not Find: a program may well exit after a longjmp out of a fiber.
  if (FiberRecord* running = RunningSlot()) EraseLocal(*running, key());
  if (const std::uint64_t key = key_.exchange(kUnused); key != kUnused) {
    const std::lock_guard lock(LocalsMutex());
    ReleaseKey(key);
  }
}

const LocalSlot* UntypedLocal::Find() const noexcept {
  RequireCallerOnRunningFiber();
  return RunningSlot() ? FindLocal(*RunningSlot(), key()) : nullptr;
}

void* UntypedLocal::FindOrCreate(const LocalType& type) const {
  if (const LocalSlot* slot = Find()) return slot->value;
  if (key() == kUnused) {
    const std::lock_guard lock(LocalsMutex());
    if (key() == kUnused) key_ = TakeKey();
  }
  FiberRecord& fiber = Running();
  // All the fibers of another copy would share the value of their thread.
  if (fiber.kind == FiberKind::kThread) RefuseFiberOfAnotherCopy();
  return BuildLocal(fiber, key(), type);
}

}  // namespace weft::internal
