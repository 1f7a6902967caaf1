/* Stacks, contexts and fibers for C. No exception crosses this interface. */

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
  WEFT_ERROR_UNSUPPORTED
};

/* A static sentence that names the cause. */
WEFT_API const char* weft_status_text(weft_status status);

typedef void (*weft_function)(void* argument);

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
/* The lowest usable address, and how many bytes follow. */
WEFT_API void* weft_stack_memory(const weft_stack* stack);
WEFT_API size_t weft_stack_size(const weft_stack* stack);
/* Gives the memory of idle stacks back to the system. */
WEFT_API void weft_trim_stack_pool(void);
/* For a host that owns SIGSEGV: Weft installs no handler. Guards stay. */
WEFT_API void weft_disable_overflow_reports(void);
WEFT_API weft_status weft_call_on_stack(weft_stack* stack,
                                        weft_function function, void* argument);

/* Contexts: symmetric, and good for one switch each. */

/* The saved stack pointer of a suspended context. */
typedef void* weft_context;
typedef struct weft_transfer weft_transfer;
/* Gives the context to go to when it ends. It must not throw. */
typedef weft_context (*weft_context_function)(weft_transfer first,
                                              void* argument);

WEFT_API weft_status weft_context_create(weft_stack* stack,
                                         weft_context_function function,
                                         void* argument, weft_context* context);
/* Suspends the caller and resumes `to`. A null `to` stops the process. */
WEFT_API weft_transfer weft_context_switch(weft_context to, void* data);

/* Fibers: asymmetric and nestable. */

typedef struct weft_fiber weft_fiber;

/* All zero means the defaults, as does a null pointer to it. */
typedef struct weft_fiber_options {
  size_t stack_size;
  const char* name;  /* Copied. */
  weft_stack* stack; /* Runs on this instead; it must outlive the fiber. */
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
WEFT_API weft_status weft_fiber_resume(weft_fiber* fiber);
/* Returns to the resumer. The innermost fiber must be one of this interface. */
WEFT_API weft_status weft_fiber_suspend(void);
/* These two drop the frames of a suspended fiber without running anything. */
WEFT_API weft_status weft_fiber_reset(weft_fiber* fiber, weft_function function,
                                      void* argument);
WEFT_API weft_status weft_fiber_destroy(weft_fiber* fiber);

/* Moves the live bytes to the heap and frees the pages, until the next resume.
 */
WEFT_API weft_status weft_fiber_hibernate(weft_fiber* fiber);

/* The most stack that the fiber has used. It may be zero, for unknown, unless
 * measuring was on when the fiber was made. */
WEFT_API size_t weft_fiber_stack_high_water(const weft_fiber* fiber);
WEFT_API void weft_set_stack_measuring(int on);

/* The innermost fiber, if it is one of this interface; otherwise null. */
WEFT_API weft_fiber* weft_fiber_current(void);
/* A null fiber is done, and has the empty name. */
WEFT_API weft_fiber_state weft_fiber_get_state(const weft_fiber* fiber);
WEFT_API const char* weft_fiber_name(const weft_fiber* fiber);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_WEFT_H_ */
