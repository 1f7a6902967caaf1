// The exports that make, end and describe fibers, and pass no control.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "runtime/guest/books.h"
#include "runtime/guest/context_memory.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/pointer_checks.h"
#include "runtime/guest/record.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {
namespace {

constexpr std::uint32_t kOptParamTag = 0xbb40e64d;

constinit std::atomic<bool> size_check_is_on = false;

struct Initializer {
  SceFiber* fiber;
  const char* name;
  SceFiberEntry entry;
  std::uint64_t arg_on_initialize;
  void* context;
  std::uint64_t context_size;
  const SceFiberOptParam* options;
  std::uint32_t flags;
  std::uint32_t build_version;

  std::int32_t operator()() const;
};

std::int32_t Check(const Initializer& wanted) {
  if (!wanted.name || !wanted.entry) return SCE_FIBER_ERROR_NULL;
  if (const auto error = CheckPointers(wanted.fiber, wanted.context)) {
    return error;
  }
  if (!IsAligned(wanted.options, SCE_FIBER_ALIGNMENT)) {
    return SCE_FIBER_ERROR_ALIGNMENT;
  }
  if (const auto error =
          CheckContextSize(wanted.context, wanted.context_size)) {
    return error;
  }
  if (wanted.options &&
      std::memcmp(wanted.options, &kOptParamTag, sizeof kOptParamTag) != 0) {
    return SCE_FIBER_ERROR_INVALID;
  }
  return SCE_OK;
}

void SetName(Record& record, const char* name) {
  const std::size_t length = strnlen(name, SCE_FIBER_MAX_NAME_LENGTH);
  std::ranges::fill(record.name, '\0');
  std::copy_n(name, length, record.name);
}

// Claims an idle fiber and forgets its frames.
bool Abandon(Record& record, const SceFiber* fiber) {
  if (Claim<IsIdle>(record, fiber) == Resume::kRunning) return false;
  AnnotateClaim(record);
  DropFrames(record);
  return true;
}

std::int32_t Initializer::operator()() const {
  if (const auto error = Check(*this)) return error;
  const auto lock = LockBooks();
  Record* record = Glance(fiber);
  if (!record) {
    record = Enter(fiber);
    if (!record) return SCE_FIBER_ERROR_AGAIN;
  } else if (StateOf(*record) == Resume::kFinalized) {
    Reinstate(*record);
  } else if (!Abandon(*record, fiber)) {
    return SCE_FIBER_ERROR_STATE;
  }
  record->watched =
      (flags & SCE_FIBER_FLAG_CONTEXT_SIZE_CHECK) || size_check_is_on;
  record->sets_fp_state = (flags & SCE_FIBER_FLAG_SET_FP_STATE) ||
                          build_version >= SCE_FIBER_BUILD_VERSION_SET_FP_STATE;
  record->overflow_reported = false;
  record->entry = entry;
  record->arg_on_initialize = arg_on_initialize;
  SetName(*record, name);
  SetContext(*record, context, context_size);
  Publish(*record, Resume::kFresh);
  return SCE_OK;
}

// Calls `use` on the record of `fiber`, with room and under the lock.
template <typename Use>
WEFT_ALWAYS_INLINE std::int32_t WithRecord(const SceFiber* fiber, Use use) {
  if (const auto error = CheckPointers(fiber)) return error;
  return WithRoom([=] {
    const auto lock = LockBooks();
    Record* const record = Glance(fiber);
    return record ? use(*record) : SCE_FIBER_ERROR_INVALID;
  });
}

}  // namespace

extern "C" {

WEFT_SCE_EXPORT _sceFiberInitializeWithInternalOptionImpl(
    SceFiber* fiber, const char* name, SceFiberEntry entry,
    std::uint64_t arg_on_initialize, void* context, std::uint64_t context_size,
    const SceFiberOptParam* options, std::uint32_t flags,
    std::uint32_t build_version) {
  return WithRoom(Initializer{fiber, name, entry, arg_on_initialize, context,
                              context_size, options, flags, build_version});
}

WEFT_SCE_EXPORT _sceFiberInitializeImpl(
    SceFiber* fiber, const char* name, SceFiberEntry entry,
    std::uint64_t arg_on_initialize, void* context, std::uint64_t context_size,
    const SceFiberOptParam* options, std::uint32_t build_version) {
  return WithRoom(Initializer{fiber, name, entry, arg_on_initialize, context,
                              context_size, options, 0, build_version});
}

WEFT_SCE_EXPORT sceFiberOptParamInitialize(SceFiberOptParam* options) {
  if (!options) return SCE_FIBER_ERROR_NULL;
  if (!IsAligned(options, SCE_FIBER_ALIGNMENT)) {
    return SCE_FIBER_ERROR_ALIGNMENT;
  }
  return WithRoom([=] {
    *options = {};
    std::memcpy(options, &kOptParamTag, sizeof kOptParamTag);
    return SCE_OK;
  });
}

WEFT_SCE_EXPORT sceFiberFinalize(SceFiber* fiber) {
  return WithRecord(fiber, [=](Record& record) {
    if (!Abandon(record, fiber)) return SCE_FIBER_ERROR_STATE;
    record.watched = false;  // The guest may now free the context.
    StrikeOut(record);
    return SCE_OK;
  });
}

WEFT_SCE_EXPORT sceFiberGetInfo(SceFiber* fiber, SceFiberInfo* info) {
  if (!fiber || !info) return SCE_FIBER_ERROR_NULL;
  if (!IsAligned(info, SCE_FIBER_ALIGNMENT)) return SCE_FIBER_ERROR_ALIGNMENT;
  return WithRecord(fiber, [=](const Record& record) {
    if (info->size != sizeof *info) return SCE_FIBER_ERROR_INVALID;
    info->entry = record.entry;
    info->argOnInitialize = record.arg_on_initialize;
    info->addrContext = ContextOf(record);
    info->sizeContext = record.context_size;
    std::ranges::copy(record.name, info->name);
    info->sizeContextMargin = Margin(record);
    return SCE_OK;
  });
}

WEFT_SCE_EXPORT sceFiberRename(SceFiber* fiber, const char* name) {
  if (!name) return SCE_FIBER_ERROR_NULL;
  return WithRecord(fiber, [=](Record& record) {
    SetName(record, name);
    return SCE_OK;
  });
}

WEFT_SCE_EXPORT sceFiberStartContextSizeCheck(std::uint32_t flags) {
  if (flags != 0) return SCE_FIBER_ERROR_INVALID;
  return size_check_is_on.exchange(true) ? SCE_FIBER_ERROR_STATE : SCE_OK;
}

WEFT_SCE_EXPORT sceFiberStopContextSizeCheck() {
  return size_check_is_on.exchange(false) ? SCE_OK : SCE_FIBER_ERROR_STATE;
}

WEFT_SCE_EXPORT sceFiberGetSelf(SceFiber** fiber) {
  if (!fiber) return SCE_FIBER_ERROR_NULL;
  const Record* const self = RunningFiber();
  if (!self) return SCE_FIBER_ERROR_PERMISSION;
  *fiber = AddressOf(self);
  return SCE_OK;
}

WEFT_SCE_EXPORT _sceFiberGetThreadFramePointerAddress(std::uint64_t* address) {
  if (!address) return SCE_FIBER_ERROR_NULL;
  if (!RunningFiber()) return SCE_FIBER_ERROR_PERMISSION;
  *address =
      reinterpret_cast<std::uintptr_t>(ThisGuestThread().run_frame_pointer);
  return SCE_OK;
}

WEFT_SCE_EXPORT sceFiberGetThreadFramePointerAddress(std::uint64_t* address) {
  return _sceFiberGetThreadFramePointerAddress(address);
}

}  // extern "C"
}  // namespace weft::guest::internal
