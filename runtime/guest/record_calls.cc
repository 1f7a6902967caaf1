// The exports that make, end and describe fibers, and pass no control.

#include <cstdint>

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/rules.h"
#include "runtime/guest/scratch_stack.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {
namespace {

// Returns `rule(host)`, called with room.
template <typename Rule>
WEFT_ALWAYS_INLINE std::int32_t Apply(Rule rule) {
  return WithRoom([rule] {
    NativeHost host;
    return rule(host);
  });
}

WEFT_ALWAYS_INLINE std::int32_t InitializeNatively(
    SceFiber* fiber, const char* name, SceFiberEntry entry,
    std::uint64_t argument, void* context, std::uint64_t context_size,
    const SceFiberOptParam* options, std::uint32_t flags,
    std::uint32_t build_version) {
  return Apply([=](NativeHost& host) {
    return Initialize(host, {ToAddress(fiber), ToAddress(name),
                             reinterpret_cast<std::uintptr_t>(entry), argument,
                             ToAddress(context), context_size,
                             ToAddress(options), flags, build_version});
  });
}

}  // namespace

extern "C" {

WEFT_SCE_EXPORT _sceFiberInitializeWithInternalOptionImpl(
    SceFiber* fiber, const char* name, SceFiberEntry entry,
    std::uint64_t arg_on_initialize, void* context, std::uint64_t context_size,
    const SceFiberOptParam* options, std::uint32_t flags,
    std::uint32_t build_version) {
  return InitializeNatively(fiber, name, entry, arg_on_initialize, context,
                            context_size, options, flags, build_version);
}

WEFT_SCE_EXPORT _sceFiberInitializeImpl(
    SceFiber* fiber, const char* name, SceFiberEntry entry,
    std::uint64_t arg_on_initialize, void* context, std::uint64_t context_size,
    const SceFiberOptParam* options, std::uint32_t build_version) {
  return InitializeNatively(fiber, name, entry, arg_on_initialize, context,
                            context_size, options, 0, build_version);
}

WEFT_SCE_EXPORT sceFiberOptParamInitialize(SceFiberOptParam* options) {
  return Apply([=](NativeHost& host) {
    return InitializeOptions(host, ToAddress(options));
  });
}

WEFT_SCE_EXPORT sceFiberFinalize(SceFiber* fiber) {
  return Apply(
      [=](NativeHost& host) { return Finalize(host, ToAddress(fiber)); });
}

WEFT_SCE_EXPORT sceFiberGetInfo(SceFiber* fiber, SceFiberInfo* info) {
  return Apply([=](NativeHost& host) {
    return GetInfo(host, ToAddress(fiber), ToAddress(info));
  });
}

WEFT_SCE_EXPORT sceFiberRename(SceFiber* fiber, const char* name) {
  return Apply([=](NativeHost& host) {
    return Rename(host, ToAddress(fiber), ToAddress(name));
  });
}

WEFT_SCE_EXPORT sceFiberStartContextSizeCheck(std::uint32_t flags) {
  return SetSizeCheck(native_library, true, flags);
}

WEFT_SCE_EXPORT sceFiberStopContextSizeCheck() {
  return SetSizeCheck(native_library, false);
}

WEFT_SCE_EXPORT sceFiberGetSelf(SceFiber** fiber) {
  const GuestThread* const thread = ThreadForQueries();
  const Record* const self = thread ? thread->running : nullptr;
  if (const auto error = CheckQuery(ToAddress(fiber), self)) return error;
  *fiber = ToPointer<SceFiber>(AddressOf(self));
  return SCE_OK;
}

WEFT_SCE_EXPORT _sceFiberGetThreadFramePointerAddress(std::uint64_t* address) {
  const GuestThread* const thread = ThreadForQueries();
  const Record* const self = thread ? thread->running : nullptr;
  if (const auto error = CheckQuery(ToAddress(address), self)) return error;
  *address = ToAddress(thread->run_frame_pointer);
  return SCE_OK;
}

WEFT_SCE_EXPORT sceFiberGetThreadFramePointerAddress(std::uint64_t* address) {
  return _sceFiberGetThreadFramePointerAddress(address);
}

}  // extern "C"
}  // namespace weft::guest::internal
