/* The macros of weft/weft.h, which includes this at its end.
 *
 * A switch inside a called function never returns to its caller, so the CPU
 * mispredicts each return that follows. Where the target allows it, the library
 * therefore only prepares a switch and returns, and the caller makes it inline.
 * Whenever there is more to do than that, the whole function is called. */

#ifndef WEFT_INTERNAL_C_SWITCH_H_
#define WEFT_INTERNAL_C_SWITCH_H_

#include <stddef.h>
#include <stdint.h>

#include "weft/arch/attributes.h"
#include "weft/arch/c_switch.h"
#include "weft/weft.h"

static WEFT_ALWAYS_INLINE weft_transfer
weft_inline_finish(weft_transfer transfer) {
  return WEFT_EXPECT((uintptr_t)transfer.data == WEFT_MAYBE_ON_TOP, 0)
             ? weft_context_finish_switch(transfer)
             : transfer;
}
static WEFT_ALWAYS_INLINE weft_shared_fp_transfer
weft_inline_finish_shared_fp(weft_shared_fp_transfer transfer) {
  return WEFT_EXPECT((uintptr_t)transfer.data == WEFT_MAYBE_ON_TOP, 0)
             ? weft_shared_fp_context_finish_switch(transfer)
             : transfer;
}

#if WEFT_C_SWITCHES_INLINE

#ifdef __cplusplus
extern "C" {
#endif

/* Whether a switch on this thread needs nothing but registers moved. */
WEFT_API WEFT_NO_PLT int weft_may_switch_inline(void);

/* A resume or suspend of which only the switch is left to do. */
typedef struct weft_prepared_switch {
  /* Where the caller's frame goes, plus 1 if floating-point control is shared.
   */
  uintptr_t old_sp_and_mode;
  void* new_sp; /* Null if nothing has been done. */
} weft_prepared_switch;

WEFT_API WEFT_NO_PLT weft_prepared_switch
weft_prepare_resume(weft_fiber* fiber);
WEFT_API WEFT_NO_PLT weft_prepared_switch
weft_prepare_resume_with(weft_fiber* fiber, void* value, void** received);
WEFT_API WEFT_NO_PLT weft_prepared_switch weft_prepare_suspend(void);
WEFT_API WEFT_NO_PLT weft_prepared_switch
weft_prepare_suspend_with(void* value, void** received);

#ifdef __cplusplus
}
#endif

static WEFT_ALWAYS_INLINE weft_transfer weft_inline_begin_switch(void* new_sp,
                                                                 void* data) {
  void** old_sp = NULL;
  void* from;
  weft_transfer arrived;
  if (WEFT_EXPECT(!weft_may_switch_inline() || !new_sp, 0))
    return weft_context_begin_switch(new_sp, data);
  WEFT_INLINE_SWITCH(1, 0);
  arrived.data = data;
  arrived.from = from;
  return arrived;
}

static WEFT_ALWAYS_INLINE weft_shared_fp_transfer
weft_inline_begin_shared_fp_switch(weft_shared_fp_context to, void* data) {
  void** old_sp = NULL;
  void* new_sp = to;
  void* from;
  weft_shared_fp_transfer arrived;
  if (WEFT_EXPECT(!weft_may_switch_inline() || !to, 0))
    return weft_shared_fp_context_begin_switch(to, data);
  WEFT_INLINE_SWITCH(0, 0);
  arrived.data = data;
  arrived.from = (weft_shared_fp_context)from;
  return arrived;
}

static WEFT_ALWAYS_INLINE weft_status
weft_inline_complete(weft_prepared_switch prepared) {
  void** old_sp = (void**)prepared.old_sp_and_mode;
  void* new_sp = prepared.new_sp;
  void* data = NULL;
  void* from;
  if (prepared.old_sp_and_mode & 1) {
    old_sp = (void**)(prepared.old_sp_and_mode - 1);
    WEFT_INLINE_SWITCH(0, 1);
  } else {
    WEFT_INLINE_SWITCH(1, 1);
  }
  return (weft_status)(intptr_t)data;
}

static WEFT_ALWAYS_INLINE weft_status weft_inline_resume(weft_fiber* fiber) {
  const weft_prepared_switch prepared = weft_prepare_resume(fiber);
  return WEFT_EXPECT(!prepared.new_sp, 0) ? weft_fiber_resume(fiber)
                                          : weft_inline_complete(prepared);
}

static WEFT_ALWAYS_INLINE weft_status weft_inline_resume_with(weft_fiber* fiber,
                                                              void* value,
                                                              void** received) {
  const weft_prepared_switch prepared =
      weft_prepare_resume_with(fiber, value, received);
  return WEFT_EXPECT(!prepared.new_sp, 0)
             ? weft_fiber_resume_with(fiber, value, received)
             : weft_inline_complete(prepared);
}

static WEFT_ALWAYS_INLINE weft_status weft_inline_suspend(void) {
  const weft_prepared_switch prepared = weft_prepare_suspend();
  return WEFT_EXPECT(!prepared.new_sp, 0) ? weft_fiber_suspend()
                                          : weft_inline_complete(prepared);
}

static WEFT_ALWAYS_INLINE weft_status
weft_inline_suspend_with(void* value, void** received) {
  const weft_prepared_switch prepared =
      weft_prepare_suspend_with(value, received);
  return WEFT_EXPECT(!prepared.new_sp, 0)
             ? weft_fiber_suspend_with(value, received)
             : weft_inline_complete(prepared);
}

#define weft_fiber_resume(...) weft_inline_resume(__VA_ARGS__)
#define weft_fiber_resume_with(...) weft_inline_resume_with(__VA_ARGS__)
#define weft_fiber_suspend() weft_inline_suspend()
#define weft_fiber_suspend_with(...) weft_inline_suspend_with(__VA_ARGS__)

#else

#define weft_inline_begin_switch weft_context_begin_switch
#define weft_inline_begin_shared_fp_switch weft_shared_fp_context_begin_switch

#endif /* WEFT_C_SWITCHES_INLINE */

#define weft_context_switch(...) \
  weft_inline_finish(weft_inline_begin_switch(__VA_ARGS__))
#define weft_shared_fp_context_switch(...) \
  weft_inline_finish_shared_fp(weft_inline_begin_shared_fp_switch(__VA_ARGS__))

#endif /* WEFT_INTERNAL_C_SWITCH_H_ */
