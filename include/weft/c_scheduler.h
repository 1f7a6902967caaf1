/* The scheduler for C: tasks, timers, locks and channels.
 *
 * Every wait here suspends a task, also from inside a fiber that the task runs,
 * and blocks a plain thread. One object may serve threads and the tasks of any
 * schedulers at once. Destroying one that has a waiter stops the process, and
 * destroying null does nothing. */

#ifndef WEFT_C_SCHEDULER_H_
#define WEFT_C_SCHEDULER_H_

#include <stddef.h>
#include <stdint.h>

#include "weft/arch/attributes.h"
#include "weft/weft.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Limits: what may end a wait early. */

/* A request to stop, which ends every wait whose limit names it, now or later.
 * It must outlive the start of each such wait. */
typedef struct weft_stop weft_stop;

WEFT_API weft_status weft_stop_create(weft_stop** stop);
WEFT_API void weft_stop_destroy(weft_stop* stop);
WEFT_API weft_status weft_stop_request(weft_stop* stop);
WEFT_API int weft_stop_requested(const weft_stop* stop);

/* A wait that reaches its limit gives WEFT_ERROR_TIMED_OUT or
 * WEFT_ERROR_CANCELLED, and has had no effect. A call that need not wait
 * succeeds whatever its limit, and a null pointer means no limit. */
typedef struct weft_limit {
  int64_t deadline; /* A time of weft_now, or zero for none. */
  weft_stop* stop;  /* May be null. */
} weft_limit;

#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)

/* Nanoseconds on a clock that never goes back. Always above zero. */
WEFT_API int64_t weft_now(void);
/* The deadline that lies so many nanoseconds ahead. It does not overflow. */
WEFT_API int64_t weft_after(int64_t nanoseconds);

/* Schedulers. */

typedef struct weft_scheduler weft_scheduler;

/* All zero means the defaults, as does a null pointer to it. */
typedef struct weft_scheduler_options {
  size_t threads;          /* One for each usable processor; at most 4,096. */
  size_t stack_size;       /* 256 KiB. */
  size_t blocking_threads; /* 64 calls of weft_run_blocking at once. */
  int migratable; /* Nonzero makes every task so; see weft_task_options. */
  /* A worker that one task keeps from the others for this many milliseconds is
   * reported on standard error. The default is 1,000; below zero is never. */
  int stuck_limit_ms;
} weft_scheduler_options;

WEFT_API weft_status weft_scheduler_create(
    const weft_scheduler_options* options, weft_scheduler** scheduler);
/* Waits for all its tasks. Refused while it has timers. A call from one of its
 * own tasks stops the process. */
WEFT_API weft_status weft_scheduler_destroy(weft_scheduler* scheduler);
WEFT_API size_t weft_scheduler_threads(const weft_scheduler* scheduler);

/* Tasks. */

typedef struct weft_task weft_task;
typedef void* (*weft_task_function)(void* argument);

/* All zero means the defaults, as does a null pointer to it. */
typedef struct weft_task_options {
  size_t stack_size; /* The scheduler's. */
  const char* name;  /* Copied. */
  /* Nonzero lets the task change threads wherever it waits. It must then use no
   * thread-local variable, errno included, on both sides of a wait. */
  int migratable;
  /* Nonzero has the worker with the index `worker` start it. */
  int has_worker;
  size_t worker;
  /* A worker runs its tasks above zero first, and those below zero last. */
  int priority;
} weft_task_options;

/* From any thread or task. With a null `task` it is detached; otherwise the
 * handle must be joined or detached, once. */
WEFT_API weft_status weft_task_spawn(weft_scheduler* scheduler,
                                     weft_task_function function,
                                     void* argument,
                                     const weft_task_options* options,
                                     weft_task** task);
/* Waits for the task, stores its result unless `result` is null, and frees the
 * handle. The handle stays only if the limit comes first. Any other error is
 * the task's: it could get no stack, or a C++ exception ended it. */
WEFT_API weft_status weft_task_join(weft_task* task, const weft_limit* limit,
                                    void** result);
/* Frees the handle, and lets the task run on. */
WEFT_API void weft_task_detach(weft_task* task);
WEFT_API int weft_task_done(const weft_task* task);

/* Lets the other tasks of this worker run. */
WEFT_API void weft_reschedule(void);
/* Each gives WEFT_OK, or WEFT_ERROR_CANCELLED if `stop`, which may be null,
 * ended the sleep. */
WEFT_API weft_status weft_sleep_for(int64_t nanoseconds, weft_stop* stop);
WEFT_API weft_status weft_sleep_until(int64_t deadline, weft_stop* stop);
/* The index of the worker that runs the calling task, or -1 outside a task. */
WEFT_API int weft_worker_index(void);
/* Calls `function` on a blocking thread, on that thread's own stack, while the
 * task waits. errno comes back too. Outside a task, or if no such thread can be
 * had, it is a plain call. */
WEFT_API weft_status weft_run_blocking(weft_function function, void* argument);

/* Timers. */

typedef struct weft_timer weft_timer;

/* Calls `function` in a task at `deadline`, and then every `period` nanoseconds
 * unless that is zero. It may wait. Calls never overlap, and those that fall
 * due during another are skipped. */
WEFT_API weft_status weft_timer_create(weft_scheduler* scheduler,
                                       int64_t deadline, int64_t period,
                                       weft_function function, void* argument,
                                       weft_timer** timer);
/* Waits for a call that has begun, unless that is the caller. No other begins.
 * It frees the timer even if it gives an error, which is that of the timer's
 * task, as for weft_task_join. */
WEFT_API weft_status weft_timer_destroy(weft_timer* timer);

/* Mutexes. One may be held across any wait, and is not recursive. */

typedef struct weft_mutex weft_mutex;

WEFT_API weft_status weft_mutex_create(weft_mutex** mutex);
WEFT_API void weft_mutex_destroy(weft_mutex* mutex);
WEFT_API weft_status weft_mutex_lock(weft_mutex* mutex,
                                     const weft_limit* limit);
/* Each `try` call gives WEFT_ERROR_TIMED_OUT in place of waiting. */
WEFT_API weft_status weft_mutex_try_lock(weft_mutex* mutex);
WEFT_API weft_status weft_mutex_unlock(weft_mutex* mutex);

/* Condition variables. They have no spurious wake-ups. */

typedef struct weft_condition weft_condition;

WEFT_API weft_status weft_condition_create(weft_condition** condition);
WEFT_API void weft_condition_destroy(weft_condition* condition);
/* The caller holds `mutex`, and holds it again afterwards, whatever the status.
 */
WEFT_API weft_status weft_condition_wait(weft_condition* condition,
                                         weft_mutex* mutex,
                                         const weft_limit* limit);
WEFT_API weft_status weft_condition_notify_one(weft_condition* condition);
WEFT_API weft_status weft_condition_notify_all(weft_condition* condition);

/* Wait groups: a count that can be waited on to reach zero, any number of
 * times. */

typedef struct weft_wait_group weft_wait_group;

WEFT_API weft_status weft_wait_group_create(weft_wait_group** group);
WEFT_API void weft_wait_group_destroy(weft_wait_group* group);
/* A count that goes below zero stops the process. */
WEFT_API weft_status weft_wait_group_add(weft_wait_group* group,
                                         ptrdiff_t count);
WEFT_API weft_status weft_wait_group_wait(weft_wait_group* group,
                                          const weft_limit* limit);

/* Channels: queues of pointers, which arrive in order. */

typedef struct weft_channel weft_channel;

/* With no capacity, each send waits for its receive. */
WEFT_API weft_status weft_channel_create(size_t capacity,
                                         weft_channel** channel);
/* Values that were never received are forgotten. */
WEFT_API void weft_channel_destroy(weft_channel* channel);
/* Gives WEFT_ERROR_CLOSED once the channel is closed. */
WEFT_API weft_status weft_channel_send(weft_channel* channel, void* value,
                                       const weft_limit* limit);
WEFT_API weft_status weft_channel_try_send(weft_channel* channel, void* value);
/* Gives WEFT_ERROR_CLOSED once it is closed and drained. `value` may be null.
 */
WEFT_API weft_status weft_channel_receive(weft_channel* channel, void** value,
                                          const weft_limit* limit);
WEFT_API weft_status weft_channel_try_receive(weft_channel* channel,
                                              void** value);
/* Closing again does nothing. */
WEFT_API weft_status weft_channel_close(weft_channel* channel);
/* How many values wait in its buffer. */
WEFT_API size_t weft_channel_size(const weft_channel* channel);

#ifdef __cplusplus
}
#endif

#endif /* WEFT_C_SCHEDULER_H_ */
