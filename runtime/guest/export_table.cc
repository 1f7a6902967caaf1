// The two tables of exports: the plain ones, and those for a guest that owns
// the thread pointer.

#include <cstdint>
#include <iterator>

#include "runtime/base/sanitizers.h"
#include "runtime/guest/export_list.h"
#include "runtime/guest/transfer.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {
namespace {

// For code that starts and ends under the guest's thread pointer. A stack
// protector and a sanitizer both read through that register.
#define WEFT_NO_THREAD_LOCALS \
  WEFT_INVISIBLE WEFT_NO_STACK_PROTECTOR WEFT_CALLS_GUEST_CODE

WEFT_ALWAYS_INLINE void CallHook(WeftSceHook hook) {
  if (hook) hook();
}

template <auto kExport, typename... Arguments>
WEFT_NO_THREAD_LOCALS std::int32_t WEFT_SCE_ABI
WithHooks(Arguments... arguments) {
  CallHook(enter_host_hook);
  const std::int32_t status = kExport(arguments...);
  CallHook(enter_guest_hook);
  return status;
}

// The two forms of Run must note the guest's frame pointer, not a wrapper's.
WEFT_ALWAYS_INLINE std::int32_t RunFrom(void* frame_pointer, SceFiber* fiber,
                                        void* context, std::uint64_t size,
                                        std::uint64_t value,
                                        std::uint64_t* out) {
  CallHook(enter_host_hook);
  const std::int32_t status =
      GeneralRun(fiber, value, out, context, size, frame_pointer);
  CallHook(enter_guest_hook);
  return status;
}

WEFT_NO_THREAD_LOCALS std::int32_t WEFT_SCE_ABI
RunWithHooks(SceFiber* fiber, std::uint64_t value, std::uint64_t* out) {
  return RunFrom(WEFT_CALLER_FRAME_POINTER(), fiber, nullptr, 0, value, out);
}

WEFT_NO_THREAD_LOCALS std::int32_t WEFT_SCE_ABI
AttachAndRunWithHooks(SceFiber* fiber, void* context, std::uint64_t size,
                      std::uint64_t value, std::uint64_t* out) {
  return RunFrom(WEFT_CALLER_FRAME_POINTER(), fiber, context, size, value, out);
}

template <auto kExport, typename... Arguments>
void* Wrapper(std::int32_t(WEFT_SCE_ABI* function)(Arguments...)) {
  void* const address = reinterpret_cast<void*>(function);
  if (address == reinterpret_cast<void*>(sceFiberRun)) {
    return reinterpret_cast<void*>(RunWithHooks);
  }
  if (address == reinterpret_cast<void*>(_sceFiberAttachContextAndRun)) {
    return reinterpret_cast<void*>(AttachAndRunWithHooks);
  }
  return reinterpret_cast<void*>(WithHooks<kExport, Arguments...>);
}

}  // namespace
}  // namespace weft::guest::internal

const WeftSceExport* weft_sce_fiber_exports() {
#define WEFT_ROW(nid, function) \
  {#function, nid, reinterpret_cast<void*>(function)},
  static const WeftSceExport kExports[] = {
      WEFT_FOR_EACH_SCE_EXPORT(WEFT_ROW){}};
#undef WEFT_ROW
  static_assert(std::size(kExports) == WEFT_SCE_FIBER_EXPORT_COUNT + 1);
  return kExports;
}

const WeftSceExport* weft_sce_fiber_exports_with_hooks(
    WeftSceHook enter_host, WeftSceHook enter_guest) {
  namespace internal = weft::guest::internal;
#define WEFT_ROW(nid, function) \
  {#function, nid, internal::Wrapper<function>(function)},
  static const WeftSceExport kExports[] = {
      WEFT_FOR_EACH_SCE_EXPORT(WEFT_ROW){}};
#undef WEFT_ROW
  internal::enter_host_hook = enter_host;
  internal::enter_guest_hook = enter_guest;
  return kExports;
}
