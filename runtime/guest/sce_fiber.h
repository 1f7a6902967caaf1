/* libSceFiber, the fiber library of the PS4 and PS5, as plain C. */

#ifndef WEFT_SCE_FIBER_H_
#define WEFT_SCE_FIBER_H_

#include <stdint.h>

/* Guest code is System V on every x86-64 host. */
#ifdef _WIN64
#define WEFT_SCE_ABI __attribute__((sysv_abi))
#else
#define WEFT_SCE_ABI
#endif

#define SCE_OK 0
#define SCE_FIBER_ERROR_NULL ((int32_t)0x80590001)
#define SCE_FIBER_ERROR_ALIGNMENT ((int32_t)0x80590002)
#define SCE_FIBER_ERROR_RANGE ((int32_t)0x80590003)
#define SCE_FIBER_ERROR_INVALID ((int32_t)0x80590004)
#define SCE_FIBER_ERROR_PERMISSION ((int32_t)0x80590005)
#define SCE_FIBER_ERROR_STATE ((int32_t)0x80590006)

#ifdef __cplusplus
extern "C" {
#endif

typedef void(WEFT_SCE_ABI* SceFiberEntry)(uint64_t arg_on_initialize,
                                          uint64_t arg_on_run);

typedef struct SceFiber {
  uint64_t opaque[32];
} SceFiber;

typedef struct SceFiberOptParam {
  uint64_t opaque[16];
} SceFiberOptParam;

typedef struct SceFiberInfo {
  uint64_t size;
  SceFiberEntry entry;
  uint64_t argOnInitialize;
  void* addrContext;
  uint64_t sizeContext;
  char name[32];
  uint64_t sizeContextMargin;
  uint8_t padding[48];
} SceFiberInfo;

#ifdef __cplusplus
}
#endif

#endif /* WEFT_SCE_FIBER_H_ */
