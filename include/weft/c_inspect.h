/* Every live fiber and its roots, for a collector written in C.
 *
 * First stop every other thread that uses Weft, at a point outside Weft's own
 * functions. These calls take no lock and allocate nothing. A visitor must not
 * create, switch or destroy fibers, nor set a fiber-local variable. */

#ifndef WEFT_C_INSPECT_H_
#define WEFT_C_INSPECT_H_

#include <stddef.h>

#include "weft/arch/attributes.h"
#include "weft/weft.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Visits each range that a conservative collector must scan: the live part of
 * every fiber's and task's stack with its saved registers, the stacks of calls
 * inside weft_ensure_stack and weft_call_on_stack, and the words that hold user
 * data and fiber-local values. Each is aligned to a pointer. */
WEFT_API weft_status weft_for_each_root_range(void (*visit)(weft_range range,
                                                            void* argument),
                                              void* argument);

typedef struct weft_fiber_info {
  weft_fiber* fiber; /* Null unless weft_fiber_create made it. */
  const char* name;
  weft_fiber_state state;
  weft_range stack;
  /* The part of `stack` to scan, or its copy while the fiber hibernates. */
  weft_range roots;
  /* The saved stack pointer; null if the fiber is executing or done. */
  const void* stack_pointer;
  /* If a thread resumed the fiber from outside any other and waits for it: the
   * lowest address to scan on that thread's stack. Otherwise null. */
  const void* thread_stack_pointer;
} weft_fiber_info;

/* Visits each fiber, generator and started task, those of C++ too. */
WEFT_API weft_status weft_for_each_fiber(
    void (*visit)(const weft_fiber_info* info, void* argument), void* argument);

/* Visits the place of each fiber's and thread's value, which a collector that
 * moves objects may change. */
WEFT_API weft_status weft_local_for_each(const weft_local* local,
                                         void (*visit)(void** value,
                                                       void* argument),
                                         void* argument);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_C_INSPECT_H_ */
