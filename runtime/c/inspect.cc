// The C interface to the list of fibers and their roots.

#include "weft/inspect.h"

#include <cstddef>
#include <span>

#include "runtime/c/local.h"
#include "runtime/c/status.h"
#include "weft/c_inspect.h"
#include "weft/internal/fiber_record.h"
#include "weft/weft.h"

namespace internal = weft::internal;

weft_status weft_for_each_root_range(void (*visit)(weft_range, void*),
                                     void* argument) {
  if (!visit) return WEFT_ERROR_NULL;
  weft::ForEachRootRange([&](std::span<const std::byte> range) {
    visit(internal::ToC(range), argument);
  });
  return WEFT_OK;
}

weft_status weft_for_each_fiber(void (*visit)(const weft_fiber_info*, void*),
                                void* argument) {
  if (!visit) return WEFT_ERROR_NULL;
  auto call = [&](internal::FiberRecord& fiber, const weft::FiberInfo& info) {
    const bool is_of_c = fiber.kind == internal::FiberKind::kC;
    const weft_fiber_info converted = {
        .fiber = is_of_c ? reinterpret_cast<weft_fiber*>(&fiber) : nullptr,
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it has a
        // NUL.
        .name = fiber.name.view().data(),
        .state = static_cast<weft_fiber_state>(info.state),
        .stack = internal::ToC(info.stack),
        .roots = internal::ToC(info.roots),
        .stack_pointer = info.stack_pointer,
        .thread_stack_pointer = info.thread_stack_pointer};
    visit(&converted, argument);
  };
  internal::ForEachFiber(
      [](internal::FiberRecord& fiber, const weft::FiberInfo& info,
         void* erased) {
        (*static_cast<decltype(call)*>(erased))(fiber, info);
      },
      &call);
  return WEFT_OK;
}

weft_status weft_local_for_each(const weft_local* local,
                                void (*visit)(void**, void*), void* argument) {
  if (!local || !visit) return WEFT_ERROR_NULL;
  auto call = [&](void* value) {
    visit(&static_cast<internal::CLocalValue*>(value)->pointer, argument);
  };
  internal::ForEachLocalValue(
      local->values.key(),
      [](void* value, void* erased) {
        (*static_cast<decltype(call)*>(erased))(value);
      },
      &call);
  return WEFT_OK;
}
