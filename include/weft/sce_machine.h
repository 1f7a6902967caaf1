/* libSceFiber for a host that interprets or translates x86-64 guest code, as
 * plain C. weft/guest_machine.h has the same for C++.
 *
 * When a virtual CPU reaches the first instruction of an export, the host hands
 * its registers to weft_sce_machine_call, and continues with those that come
 * back. They may be another fiber's.
 *
 *   WeftSceRegisters registers = ReadRegisters(cpu);
 *   WeftSceResult result = weft_sce_machine_call(machine, cpu->thread_id,
 *                                                export_index, &registers);
 *   if (result.outcome == WEFT_SCE_CONTINUE) WriteRegisters(cpu, &registers);
 *
 * A machine switches no host stack and shares nothing with other machines. Any
 * number of host threads may call it at once, each for another guest thread. */

#ifndef WEFT_SCE_MACHINE_H_
#define WEFT_SCE_MACHINE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "weft/arch/attributes.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN: C. */

typedef struct WeftSceMachine WeftSceMachine;

/* The guest's memory. Each function returns false if it cannot reach all of the
 * bytes. Threads call them at once, and they must not call the machine. */
typedef struct WeftSceMemory {
  void* host; /* Passed to both. */
  bool (*read)(void* host, uint64_t address, void* bytes, size_t size);
  bool (*write)(void* host, uint64_t address, const void* bytes, size_t size);
} WeftSceMemory;

/* The registers that a call may read or change. The System V ABI lets a call
 * destroy all others, so the host can leave those as they are. */
typedef struct WeftSceRegisters {
  uint64_t rip, rsp, rbx, rbp, r12, r13, r14, r15; /* Switched. */
  uint64_t rdi, rsi, rdx, rcx, r8, r9;             /* Arguments. */
  uint64_t rax;                                    /* The result. */
  uint32_t mxcsr;
  uint16_t x87_control;
} WeftSceRegisters;

typedef enum WeftSceOutcome {
  /* Go on with the registers. A refused call has its error in rax. */
  WEFT_SCE_CONTINUE,
  /* After the others the registers are unchanged, and no control has passed. */
  WEFT_SCE_BAD_ADDRESS, /* Guest memory at `address` could not be reached. */
  WEFT_SCE_OVERFLOW,    /* The fiber at `address` overflowed its context. */
  WEFT_SCE_BAD_CALL,    /* No such export or thread, or no fiber to exit. */
} WeftSceOutcome;

typedef struct WeftSceResult {
  WeftSceOutcome outcome;
  uint64_t address;
} WeftSceResult;

/* The index of the export with this name or NID, or -1. It is also the row in
 * weft_sce_fiber_exports(). */
WEFT_API int weft_sce_find_export(const char* name_or_nid);

/* An entry that returns arrives at `entry_return`, an address where the host
 * stops the CPU. Null if memory is out. */
WEFT_API WeftSceMachine* weft_sce_machine_create(const WeftSceMemory* memory,
                                                 uint64_t entry_return);
WEFT_API void weft_sce_machine_destroy(WeftSceMachine* machine);

/* Makes a call for a CPU whose rsp points at the return address. `thread` is
 * the host's own number for the guest thread: any but UINT64_MAX. */
WEFT_API WeftSceResult weft_sce_machine_call(WeftSceMachine* machine,
                                             uint64_t thread, int export_index,
                                             WeftSceRegisters* registers);

/* The address of the SceFiber that `thread` runs, or 0. */
WEFT_API uint64_t weft_sce_machine_running_fiber(const WeftSceMachine* machine,
                                                 uint64_t thread);

/* Leaves that fiber for good: the registers become those with which the pending
 * Run delivers `value` and returns `status`. */
WEFT_API WeftSceResult weft_sce_machine_exit_fiber(WeftSceMachine* machine,
                                                   uint64_t thread,
                                                   int32_t status,
                                                   uint64_t value,
                                                   WeftSceRegisters* registers);

/* While one of the following runs, no other call may be under way on the
 * machine. Its threads may be inside fibers. */

typedef enum WeftSceFiberState {
  WEFT_SCE_FIBER_FRESH,
  WEFT_SCE_FIBER_SUSPENDED,
  WEFT_SCE_FIBER_RUNNING,
  WEFT_SCE_FIBER_EXITED,
} WeftSceFiberState;

typedef struct WeftSceMachineFiber {
  uint64_t address;
  char name[32];
  WeftSceFiberState state;
  uint64_t entry, arg_on_initialize, context, context_size;
  uint64_t rip, rsp, rbp; /* Of a suspended fiber, for a backtrace. */
} WeftSceMachineFiber;

/* Returns how many fibers are not finalized, and describes up to `capacity`. */
WEFT_API size_t weft_sce_machine_list(const WeftSceMachine* machine,
                                      WeftSceMachineFiber* fibers,
                                      size_t capacity);

/* A state can be loaded into any machine, in any process and on any CPU. Saving
 * and loading do not touch guest memory. Both return 0, or the number of a
 * weft::guest::StateError, and a failure changes nothing. */
WEFT_API size_t weft_sce_machine_state_size(const WeftSceMachine* machine);
/* `size` is what the function above gives. */
WEFT_API int weft_sce_machine_save(const WeftSceMachine* machine, void* state,
                                   size_t size);
WEFT_API int weft_sce_machine_load(WeftSceMachine* machine, const void* state,
                                   size_t size);
/* A static text for such a number. */
WEFT_API const char* weft_sce_state_error_message(int error);

/* NOLINTEND */

#ifdef __cplusplus
}
#endif

#endif /* WEFT_SCE_MACHINE_H_ */
