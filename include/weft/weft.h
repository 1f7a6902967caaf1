/* Stacks, contexts and fibers for C. No exception crosses this interface.
 * weft/c_scheduler.h adds tasks, and weft/c_inspect.h roots for a collector. */

#ifndef WEFT_WEFT_H_
#define WEFT_WEFT_H_

#include <stddef.h>
#include <stdint.h>

#include "weft/arch/attributes.h"
#include "weft/arch/transfer.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One of the codes below. A call that fails changes nothing. */
typedef int32_t weft_status;
enum {
  WEFT_OK = 0,
  WEFT_ERROR_EXCEPTION = 1, /* A C++ exception ended the function. */
  WEFT_ERROR_NULL,
  WEFT_ERROR_SIZE,
  WEFT_ERROR_TOO_LARGE,
  WEFT_ERROR_ADDRESS_SPACE,
  WEFT_ERROR_MAPPINGS,
  WEFT_ERROR_MEMORY,
  WEFT_ERROR_STACK_IN_USE,
  WEFT_ERROR_RUNNING,
  WEFT_ERROR_DONE,
  WEFT_ERROR_NOT_IN_FIBER,
  WEFT_ERROR_UNSUPPORTED,
  WEFT_ERROR_INVALID,
  WEFT_ERROR_THREADS,
  WEFT_ERROR_BUSY,
  WEFT_ERROR_TIMED_OUT,
  WEFT_ERROR_CANCELLED,
  WEFT_ERROR_CLOSED
};

/* A static sentence that names the cause. */
WEFT_API const char* weft_status_text(weft_status status);

typedef void (*weft_function)(void* argument);

/* The `size` bytes from `start` up. A stack grows down from their end. */
typedef struct weft_range {
  void* start;
  size_t size;
} weft_range;

/* Stacks. */

typedef struct weft_stack weft_stack;

/* At least `size` bytes above a guard. */
WEFT_API weft_status weft_stack_create(size_t size, weft_stack** stack);
/* The caller's memory, at any alignment. It gets no guard. */
WEFT_API weft_status weft_stack_borrow(void* memory, size_t size,
                                       weft_stack** stack);
/* Null is allowed. Refused while a fiber lives on it, or the caller runs on it.
 */
WEFT_API weft_status weft_stack_destroy(weft_stack* stack);
/* The lowest usable address, and how many bytes follow. On Windows the first
 * commits them all, unless a context or fiber is on the stack. */
WEFT_API void* weft_stack_memory(const weft_stack* stack);
WEFT_API size_t weft_stack_size(const weft_stack* stack);
/* Gives the memory of idle stacks back to the system. */
WEFT_API void weft_trim_stack_pool(void);
/* For a host that owns SIGSEGV: Weft installs no handler. Guards stay. */
WEFT_API void weft_disable_overflow_reports(void);
WEFT_API weft_status weft_call_on_stack(weft_stack* stack,
                                        weft_function function, void* argument);

/* The usable bytes of the stack that the caller runs on, be it a thread's or
 * one of Weft's, and how many of them are left. Zero on any other stack. */
WEFT_API weft_range weft_stack_bounds(void);
WEFT_API size_t weft_stack_remaining(void);
/* Calls `function` with at least `size` bytes of stack: in place if that much
 * is left, and at least 16 KiB, and otherwise on a stack from the pool. */
WEFT_API weft_status weft_ensure_stack(size_t size, weft_function function,
                                       void* argument);

/* Contexts: symmetric, and good for one switch each. No function that is given
 * to these calls may throw, and a null `to` stops the process. */

/* The saved stack pointer of a suspended context. */
typedef void* weft_context;
typedef struct weft_transfer weft_transfer;
/* Gives the context to go to when it ends. */
typedef weft_context (*weft_context_function)(weft_transfer first,
                                              void* argument);
typedef weft_transfer (*weft_on_top_function)(weft_transfer transfer);

WEFT_API weft_status weft_context_create(weft_stack* stack,
                                         weft_context_function function,
                                         void* argument, weft_context* context);
/* Suspends the caller and resumes `to`. */
WEFT_API weft_transfer weft_context_switch(weft_context to, void* data);
/* The same, but first calls `function` on the stack of `to`, which receives its
 * result. It may instead longjmp to a handler on that stack. */
WEFT_API weft_transfer weft_context_switch_on_top(
    weft_context to, void* data, weft_on_top_function function);
/* Ends the calling context from any depth and resumes `to`. */
WEFT_API WEFT_NORETURN void weft_context_exit(weft_context to, void* data);

/* The same for contexts that leave floating-point control to the thread, and
 * switch faster. The two kinds must never switch to each other. */

typedef struct weft_shared_fp_frame* weft_shared_fp_context;
typedef struct weft_shared_fp_transfer weft_shared_fp_transfer;
typedef weft_shared_fp_context (*weft_shared_fp_context_function)(
    weft_shared_fp_transfer first, void* argument);
typedef weft_shared_fp_transfer (*weft_shared_fp_on_top_function)(
    weft_shared_fp_transfer transfer);

WEFT_API weft_status weft_shared_fp_context_create(
    weft_stack* stack, weft_shared_fp_context_function function, void* argument,
    weft_shared_fp_context* context);
WEFT_API weft_shared_fp_transfer
weft_shared_fp_context_switch(weft_shared_fp_context to, void* data);
WEFT_API weft_shared_fp_transfer
weft_shared_fp_context_switch_on_top(weft_shared_fp_context to, void* data,
                                     weft_shared_fp_on_top_function function);
WEFT_API WEFT_NORETURN void weft_shared_fp_context_exit(
    weft_shared_fp_context to, void* data);

/* A switch in two halves, for a language that cannot use the macros. The first
 * half resumes its caller by a jump, because the CPU would mispredict a return
 * there. If the data that arrives is WEFT_MAYBE_ON_TOP, the second half must
 * follow: it runs the function of a switch on top, if there is one. */

#define WEFT_MAYBE_ON_TOP ((uintptr_t)0x7e570a7d)
WEFT_API WEFT_NO_PLT weft_transfer weft_context_begin_switch(weft_context to,
                                                             void* data);
WEFT_API WEFT_NO_PLT weft_shared_fp_transfer
weft_shared_fp_context_begin_switch(weft_shared_fp_context to, void* data);
/* Not WEFT_COLD: with MinGW, a longjmp out of a function's cold part fails. */
WEFT_API weft_transfer weft_context_finish_switch(weft_transfer transfer);
WEFT_API weft_shared_fp_transfer
weft_shared_fp_context_finish_switch(weft_shared_fp_transfer transfer);

/* Fibers: asymmetric and nestable. */

typedef struct weft_fiber weft_fiber;

/* All zero means the defaults, as does a null pointer to it. */
typedef struct weft_fiber_options {
  size_t stack_size;
  const char* name;  /* Copied. */
  weft_stack* stack; /* Runs on this instead; it must outlive the fiber. */
  void* user_data;
  int shared_fp; /* Nonzero leaves floating-point control to the thread. */
} weft_fiber_options;

typedef enum weft_fiber_state {
  WEFT_FIBER_FRESH,
  WEFT_FIBER_RUNNING,
  WEFT_FIBER_SUSPENDED,
  WEFT_FIBER_HIBERNATED,
  WEFT_FIBER_DONE
} weft_fiber_state;

WEFT_API weft_status weft_fiber_create(weft_function function, void* argument,
                                       const weft_fiber_options* options,
                                       weft_fiber** fiber);
/* Runs the fiber, on any thread, until it suspends or ends. */
WEFT_API WEFT_NO_PLT weft_status weft_fiber_resume(weft_fiber* fiber);
/* Returns to the resumer. The innermost fiber must be one of this interface. */
WEFT_API WEFT_NO_PLT weft_status weft_fiber_suspend(void);

/* The same two, passing `value` to the other side. `received`, which may be
 * null, gets the value that the other side passes when it comes back, or null
 * if it passes none. */
WEFT_API WEFT_NO_PLT weft_status weft_fiber_resume_with(weft_fiber* fiber,
                                                        void* value,
                                                        void** received);
WEFT_API WEFT_NO_PLT weft_status weft_fiber_suspend_with(void* value,
                                                         void** received);
/* The value of the resume that started the calling fiber, or null. */
WEFT_API void* weft_fiber_first_value(void);
/* Ends the calling fiber from any depth, and passes `value` to its resumer. Its
 * frames are dropped. Returns only where weft_fiber_suspend would fail. */
WEFT_API weft_status weft_fiber_exit(void* value);

/* These two drop the frames of a suspended fiber without running anything. */
WEFT_API weft_status weft_fiber_reset(weft_fiber* fiber, weft_function function,
                                      void* argument);
WEFT_API weft_status weft_fiber_destroy(weft_fiber* fiber);

/* Moves the live bytes to the heap and frees the pages, until the next resume.
 */
WEFT_API weft_status weft_fiber_hibernate(weft_fiber* fiber);

/* The same for many fibers, which is quicker than one by one. Null entries are
 * skipped. If one is running, nothing is done. Any other that fails stays as it
 * was, and the first error is the result. */
WEFT_API weft_status weft_fiber_hibernate_all(weft_fiber* const* fibers,
                                              size_t count);

/* Wipes the stack of a fresh fiber, so that its high-water mark is right to a
 * page. WEFT_ERROR_INVALID in any other state. */
WEFT_API weft_status weft_fiber_measure_stack(weft_fiber* fiber);
/* How many bytes of its stack the fiber has used. If it is not measured and its
 * stack was used before, that is an upper bound, and the first such result is
 * reported on standard error. */
WEFT_API size_t weft_fiber_stack_high_water(const weft_fiber* fiber);
/* Whether every new fiber starts with weft_fiber_measure_stack. */
WEFT_API void weft_set_stack_measuring(int on);

/* The innermost fiber, if it is one of this interface; otherwise null. */
WEFT_API weft_fiber* weft_fiber_current(void);
/* A null fiber is done, and has the empty name. */
WEFT_API weft_fiber_state weft_fiber_get_state(const weft_fiber* fiber);
WEFT_API const char* weft_fiber_name(const weft_fiber* fiber);
WEFT_API weft_range weft_fiber_stack(const weft_fiber* fiber);
/* One word for the caller's own use. It stays through a reset. */
WEFT_API void* weft_fiber_user_data(const weft_fiber* fiber);
WEFT_API weft_status weft_fiber_set_user_data(weft_fiber* fiber, void* data);

/* Fiber-local variables. Each fiber and task has its own value, null at first,
 * and so has a thread outside any fiber. */

typedef struct weft_local weft_local;

/* `destructor`, if any, gets each value but null when its owner ends. */
WEFT_API weft_status weft_local_create(weft_function destructor,
                                       weft_local** local);
/* Destroys the caller's value. Other values go when their owners end, if not
 * sooner. */
WEFT_API void weft_local_destroy(weft_local* local);
WEFT_API void* weft_local_get(const weft_local* local);
/* The old value is not destroyed. */
WEFT_API weft_status weft_local_set(weft_local* local, void* value);

#ifdef __cplusplus
}
#endif

/* Defines each switch, resume and suspend as a macro too, which is faster. */
#include "weft/internal/c_switch.h"

#endif /* WEFT_WEFT_H_ */
