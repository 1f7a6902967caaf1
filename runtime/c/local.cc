// The C interface to fiber-local variables.

#include "runtime/c/local.h"

#include "runtime/c/status.h"
#include "weft/fiber_local.h"
#include "weft/weft.h"

namespace weft::internal {
namespace {

void* PointerIn(const LocalSlot* slot) {
  return slot ? static_cast<CLocalValue*>(slot->value)->pointer : nullptr;
}

WEFT_NOINLINE void* GetSlowly(const UntypedLocal& local) {
  return PointerIn(local.Find());
}

}  // namespace
}  // namespace weft::internal

namespace internal = weft::internal;

weft_status weft_local_create(weft_function destructor, weft_local** local) {
  return internal::Create(local, destructor);
}

void weft_local_destroy(weft_local* local) { delete local; }

void* weft_local_get(const weft_local* local) {
  if (!local) return nullptr;
  const internal::LocalSlot* slot = local->values.FindQuickly();
  return slot ? internal::PointerIn(slot) : internal::GetSlowly(local->values);
}

weft_status weft_local_set(weft_local* local, void* value) {
  if (!local) return WEFT_ERROR_NULL;
  return internal::UnlessOutOfMemory([&] {
    const internal::LocalSlot* slot = local->values.FindQuickly();
    auto& own = *static_cast<internal::CLocalValue*>(
        slot ? slot->value
             : local->values.FindOrCreate(
                   internal::kLocalType<internal::CLocalValue>));
    own.pointer = value;
    own.destructor = local->destructor;
    return WEFT_OK;
  });
}
