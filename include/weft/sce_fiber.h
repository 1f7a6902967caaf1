/* libSceFiber, the fiber library of the PS4 and PS5, as plain C.
 *
 * A fiber runs on memory that the guest supplies, its context. A thread enters
 * one with sceFiberRun, fibers pass control among themselves with
 * sceFiberSwitch, and sceFiberReturnToThread makes that Run return. Any thread
 * may resume an idle fiber.
 *
 * Each call returns SCE_OK or an error, and a refused call changes nothing. */

#ifndef WEFT_SCE_FIBER_H_
#define WEFT_SCE_FIBER_H_

#include <stddef.h>
#include <stdint.h>

#include "weft/arch/attributes.h" /* WEFT_SCE_ABI, for entries. */

/* For what is called on a context: binding a symbol lazily takes kilobytes of
 * stack. A compiler without the attribute needs the linker's `-z now`. */
#define WEFT_GUEST_API WEFT_API WEFT_NO_PLT

WEFT_REQUIRE_SCE_ABI

#define WEFT_SCE_EXPORT WEFT_GUEST_API int32_t WEFT_SCE_ABI

#define SCE_OK 0
#define SCE_FIBER_ERROR_NULL ((int32_t)0x80590001)
#define SCE_FIBER_ERROR_ALIGNMENT ((int32_t)0x80590002)
#define SCE_FIBER_ERROR_RANGE ((int32_t)0x80590003)
#define SCE_FIBER_ERROR_INVALID ((int32_t)0x80590004)
#define SCE_FIBER_ERROR_PERMISSION ((int32_t)0x80590005)
#define SCE_FIBER_ERROR_STATE ((int32_t)0x80590006)
/* The host is out of memory. The number is that of the PS Vita's library. */
#define SCE_FIBER_ERROR_AGAIN ((int32_t)0x80590008)

#define SCE_FIBER_ALIGNMENT 8
#define SCE_FIBER_CONTEXT_ALIGNMENT 16
#define SCE_FIBER_CONTEXT_MINIMUM_SIZE 512
#define SCE_FIBER_MAX_NAME_LENGTH 31

/* Flags of _sceFiberInitializeWithInternalOptionImpl. Others are ignored. */
#define SCE_FIBER_FLAG_CONTEXT_SIZE_CHECK 0x10u
#define SCE_FIBER_FLAG_SET_FP_STATE 0x100u
/* From this build version on, SCE_FIBER_FLAG_SET_FP_STATE is implied. */
#define SCE_FIBER_BUILD_VERSION_SET_FP_STATE 0x03500000u

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN: C, with the names that guests use. */

/* Must not return. */
typedef void(WEFT_SCE_ABI* SceFiberEntry)(uint64_t arg_on_initialize,
                                          uint64_t arg_on_run);

/* Only the address matters: Weft never reads or writes the object. */
typedef struct SceFiber {
  WEFT_ALIGNED_8 uint64_t opaque[32];
} SceFiber;

typedef struct SceFiberOptParam {
  WEFT_ALIGNED_8 uint64_t opaque[16];
} SceFiberOptParam;

typedef struct SceFiberInfo {
  /* The caller sets it to sizeof(SceFiberInfo). */
  WEFT_ALIGNED_8 uint64_t size;
  SceFiberEntry entry;
  WEFT_ALIGNED_8 uint64_t argOnInitialize;
  void* addrContext;
  WEFT_ALIGNED_8 uint64_t sizeContext;
  char name[SCE_FIBER_MAX_NAME_LENGTH + 1];
  uint64_t sizeContextMargin; /* Bytes never used; all ones if not watched. */
  uint8_t padding[48];
} SceFiberInfo;

/* A null context of size 0 makes a context-less fiber, which runs on the
 * thread's stack and starts at its entry every time. */
WEFT_SCE_EXPORT _sceFiberInitializeImpl(SceFiber* fiber, const char* name,
                                        SceFiberEntry entry,
                                        uint64_t arg_on_initialize,
                                        void* context, uint64_t context_size,
                                        const SceFiberOptParam* options,
                                        uint32_t build_version);
WEFT_SCE_EXPORT _sceFiberInitializeWithInternalOptionImpl(
    SceFiber* fiber, const char* name, SceFiberEntry entry,
    uint64_t arg_on_initialize, void* context, uint64_t context_size,
    const SceFiberOptParam* options, uint32_t flags, uint32_t build_version);
WEFT_SCE_EXPORT sceFiberOptParamInitialize(SceFiberOptParam* options);

/* Ends a fiber that is not running. Nothing is unwound. */
WEFT_SCE_EXPORT sceFiberFinalize(SceFiber* fiber);

/* The value goes to the entry of a fiber that starts, and otherwise through the
 * pointer that the resumed side passed. The pointers may be null. */
WEFT_SCE_EXPORT sceFiberRun(SceFiber* fiber, uint64_t arg_on_run_to,
                            uint64_t* arg_on_return);
WEFT_SCE_EXPORT sceFiberSwitch(SceFiber* fiber, uint64_t arg_on_run_to,
                               uint64_t* arg_on_run);
WEFT_SCE_EXPORT sceFiberReturnToThread(uint64_t arg_on_return,
                                       uint64_t* arg_on_run);

/* As Run and Switch, after giving a context-less fiber a context for good. */
WEFT_SCE_EXPORT _sceFiberAttachContextAndRun(SceFiber* fiber, void* context,
                                             uint64_t context_size,
                                             uint64_t arg_on_run_to,
                                             uint64_t* arg_on_return);
WEFT_SCE_EXPORT _sceFiberAttachContextAndSwitch(SceFiber* fiber, void* context,
                                                uint64_t context_size,
                                                uint64_t arg_on_run_to,
                                                uint64_t* arg_on_run);

WEFT_SCE_EXPORT sceFiberGetSelf(SceFiber** fiber);
WEFT_SCE_EXPORT sceFiberGetInfo(SceFiber* fiber, SceFiberInfo* info);
WEFT_SCE_EXPORT sceFiberRename(SceFiber* fiber, const char* name);

/* Fibers initialized between these calls have their margin watched. */
WEFT_SCE_EXPORT sceFiberStartContextSizeCheck(uint32_t flags);
WEFT_SCE_EXPORT sceFiberStopContextSizeCheck(void);

/* The frame pointer of whatever called this thread's pending Run. One function
 * under both of the names in use. */
WEFT_SCE_EXPORT _sceFiberGetThreadFramePointerAddress(uint64_t* address);
WEFT_SCE_EXPORT sceFiberGetThreadFramePointerAddress(uint64_t* address);

/* One export of library and module "libSceFiber", version 1. */
typedef struct WeftSceExport {
  const char* name;
  const char* nid; /* Eleven characters, as in a guest's import table. */
  void* address;
} WeftSceExport;

#define WEFT_SCE_FIBER_EXPORT_COUNT 15

/* The WEFT_SCE_FIBER_EXPORT_COUNT exports, then one whose members are null. */
WEFT_API const WeftSceExport* weft_sce_fiber_exports(void);

/* For a guest that owns the thread pointer, the fs base on x86-64. Each hook
 * sets that register for the calling thread. It runs on the guest's stack, and
 * can use no thread-local and no stack protector. */
typedef void(WEFT_SCE_ABI* WeftSceHook)(void);

/* The same table, of exports that call `enter_host` first and `enter_guest`
 * last. From now on every fiber's entry is also called after `enter_guest`.
 * Call it before any guest runs. Null hooks undo it. */
WEFT_API const WeftSceExport* weft_sce_fiber_exports_with_hooks(
    WeftSceHook enter_host, WeftSceHook enter_guest);

/* NOLINTEND */

#ifdef __cplusplus
}
#endif

#endif /* WEFT_SCE_FIBER_H_ */
