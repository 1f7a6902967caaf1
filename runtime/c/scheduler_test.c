/* The C interface to the scheduler, used from C. */

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/c/testing.h"
#include "weft/c_scheduler.h"
#include "weft/weft.h"

static weft_scheduler* pool;
static weft_channel* channel;
static weft_mutex* mutex;
static weft_condition* changed;
static weft_wait_group* group;
static const weft_limit kPassed = {.deadline = 1};

static weft_task* Spawn(weft_task_function function, void* argument) {
  weft_task* task;
  CHECK_OK(weft_task_spawn(pool, function, argument, NULL, &task));
  return task;
}

static intptr_t Join(weft_task* task) {
  void* result;
  CHECK_OK(weft_task_join(task, NULL, &result));
  return (intptr_t)result;
}

static void* Fibonacci(void* word) {
  const intptr_t n = (intptr_t)word;
  if (n < 2) return word;
  weft_task* left = Spawn(Fibonacci, Word(n - 1));
  weft_task* right = Spawn(Fibonacci, Word(n - 2));
  return Word(Join(left) + Join(right));
}

static void* CheckOptions(void* worker) {
  CHECK(weft_worker_index() == (intptr_t)worker);
  CHECK(weft_stack_remaining() > (900 << 10));
  return NULL;
}

static void TestTasks(void) {
  weft_task_options options = {.stack_size = 1 << 20, .has_worker = 1};
  weft_task* task = NULL;
  CHECK(Join(Spawn(Fibonacci, Word(12))) == 144);
  CHECK(weft_worker_index() == -1);
  for (; options.worker < weft_scheduler_threads(pool); ++options.worker) {
    CHECK_OK(weft_task_spawn(pool, CheckOptions, Word((intptr_t)options.worker),
                             &options, &task));
    CHECK_OK(weft_task_join(task, NULL, NULL));
  }
  CHECK(weft_task_spawn(pool, Fibonacci, NULL, &options, NULL) ==
        WEFT_ERROR_INVALID);
  options.stack_size = SIZE_MAX;
  CHECK(weft_task_spawn(pool, Fibonacci, NULL, &options, NULL) ==
        WEFT_ERROR_TOO_LARGE);
  CHECK(weft_task_spawn(pool, NULL, NULL, NULL, NULL) == WEFT_ERROR_NULL);
  CHECK(weft_task_join(NULL, NULL, NULL) == WEFT_ERROR_NULL);
}

/* The wait is inside a fiber that the task runs. */
static void SumInFiber(void* sum) {
  void* value;
  while (weft_channel_receive(channel, &value, NULL) == WEFT_OK)
    *(intptr_t*)sum += (intptr_t)value;
}

static void* Sum(void* unused) {
  intptr_t sum = (intptr_t)unused;
  weft_fiber* fiber;
  CHECK_OK(weft_fiber_create(SumInFiber, &sum, NULL, &fiber));
  CHECK_OK(weft_fiber_resume(fiber));
  CHECK_OK(weft_fiber_destroy(fiber));
  return Word(sum);
}

static void TestChannels(void) {
  void* value = Word(9);
  CHECK(weft_channel_create(SIZE_MAX, &channel) == WEFT_ERROR_INVALID);
  CHECK_OK(weft_channel_create(1, &channel));
  CHECK(weft_channel_try_receive(channel, &value) == WEFT_ERROR_TIMED_OUT);
  CHECK(weft_channel_receive(channel, &value, &kPassed) ==
        WEFT_ERROR_TIMED_OUT);
  CHECK(value == Word(9));
  CHECK_OK(weft_channel_send(channel, NULL, &kPassed));
  CHECK(weft_channel_try_send(channel, NULL) == WEFT_ERROR_TIMED_OUT);
  CHECK(weft_channel_send(channel, NULL, &kPassed) == WEFT_ERROR_TIMED_OUT);
  CHECK(weft_channel_size(channel) == 1);
  CHECK_OK(weft_channel_try_receive(channel, &value));
  CHECK(value == NULL);

  weft_task* sum = Spawn(Sum, NULL);
  for (intptr_t i = 1; i <= 100; ++i)
    CHECK_OK(weft_channel_send(channel, Word(i), NULL));
  CHECK(weft_task_join(sum, &kPassed, NULL) == WEFT_ERROR_TIMED_OUT);
  CHECK(!weft_task_done(sum));
  CHECK_OK(weft_channel_close(channel));
  CHECK(Join(sum) == 5050);
  CHECK(weft_channel_send(channel, NULL, NULL) == WEFT_ERROR_CLOSED);
  CHECK(weft_channel_receive(channel, NULL, &kPassed) == WEFT_ERROR_CLOSED);
  weft_channel_destroy(channel);
}

static intptr_t turn;

static void* TakeTurn(void* own) {
  CHECK_OK(weft_mutex_lock(mutex, NULL));
  while (turn != (intptr_t)own)
    CHECK_OK(weft_condition_wait(changed, mutex, NULL));
  weft_reschedule();
  ++turn;
  CHECK_OK(weft_condition_notify_all(changed));
  CHECK_OK(weft_mutex_unlock(mutex));
  CHECK_OK(weft_wait_group_add(group, -1));
  return NULL;
}

static void TestLocks(void) {
  CHECK_OK(weft_mutex_try_lock(mutex));
  CHECK(weft_mutex_try_lock(mutex) == WEFT_ERROR_TIMED_OUT);
  CHECK_OK(weft_wait_group_add(group, 50));
  for (intptr_t i = 50; i > 0; --i)
    CHECK_OK(weft_task_spawn(pool, TakeTurn, Word(i), NULL, NULL));
  CHECK(weft_wait_group_wait(group, &kPassed) == WEFT_ERROR_TIMED_OUT);
  CHECK(weft_condition_wait(changed, mutex, &kPassed) == WEFT_ERROR_TIMED_OUT);
  turn = 1;
  CHECK_OK(weft_condition_notify_all(changed));
  CHECK_OK(weft_mutex_unlock(mutex));
  CHECK_OK(weft_wait_group_wait(group, NULL));
  CHECK(turn == 51);
}

static void* SleepForEver(void* stop) {
  return Word(weft_sleep_for(INT64_MAX, stop));
}

static void* LockUntilStopped(void* stop) {
  const weft_limit limit = {weft_after(INT64_MAX), stop};
  return Word(weft_mutex_lock(mutex, &limit));
}

static void TestStopsAndSleeps(void) {
  const int64_t deadline = weft_after(2 * WEFT_MILLISECOND);
  weft_stop* stop;
  CHECK_OK(weft_stop_create(&stop));
  CHECK_OK(weft_mutex_lock(mutex, &kPassed));
  weft_task* sleeper = Spawn(SleepForEver, stop);
  weft_task* locker = Spawn(LockUntilStopped, stop);
  CHECK_OK(weft_sleep_until(deadline, stop));
  CHECK(weft_now() >= deadline && !weft_stop_requested(stop));
  CHECK_OK(weft_sleep_for(INT64_MIN, NULL));
  CHECK_OK(weft_stop_request(stop));
  CHECK(Join(sleeper) == WEFT_ERROR_CANCELLED);
  CHECK(Join(locker) == WEFT_ERROR_CANCELLED && weft_stop_requested(stop));
  CHECK_OK(weft_mutex_unlock(mutex));
  weft_stop_destroy(stop);
}

static void FailOffTheWorker(void* unused) {
  (void)unused;
  CHECK(weft_worker_index() == -1);
  errno = EDOM;
}

static void* Block(void* unused) {
  CHECK_OK(weft_run_blocking(FailOffTheWorker, unused));
  return Word(errno);
}

static weft_timer* timer;

static void Tick(void* unused) { weft_channel_send(channel, unused, NULL); }

static void TickAndEnd(void* unused) {
  CHECK_OK(weft_timer_destroy(timer));
  Tick(unused);
}

static void ExpectNoMoreTicks(void) {
  const weft_limit soon = {.deadline = weft_after(3 * WEFT_MILLISECOND)};
  CHECK(weft_channel_receive(channel, NULL, &soon) == WEFT_ERROR_TIMED_OUT);
}

static void TestTimers(void) {
  const int64_t period = WEFT_MILLISECOND / 2;
  CHECK_OK(weft_channel_create(0, &channel));
  CHECK(weft_timer_create(pool, 0, -1, Tick, NULL, &timer) ==
        WEFT_ERROR_INVALID);

  CHECK_OK(weft_timer_create(pool, 0, 0, Tick, NULL, &timer));
  CHECK_OK(weft_channel_receive(channel, NULL, NULL));
  ExpectNoMoreTicks();
  CHECK_OK(weft_timer_destroy(timer));

  CHECK_OK(weft_timer_create(pool, 0, period, TickAndEnd, NULL, &timer));
  CHECK_OK(weft_channel_receive(channel, NULL, NULL));
  ExpectNoMoreTicks();

  CHECK_OK(
      weft_timer_create(pool, weft_after(INT64_MAX), 0, Tick, NULL, &timer));
  CHECK(weft_scheduler_destroy(pool) == WEFT_ERROR_BUSY);
  CHECK_OK(weft_timer_destroy(timer));

  const int64_t first = weft_after(period);
  CHECK_OK(weft_timer_create(pool, first, period, Tick, NULL, &timer));
  for (int i = 0; i < 4; ++i) {
    CHECK_OK(weft_channel_receive(channel, NULL, NULL));
    CHECK(weft_now() >= first + i * period);
  }
  CHECK_OK(weft_channel_close(channel));
  CHECK_OK(weft_timer_destroy(timer));
  weft_channel_destroy(channel);
}

static void* TakeNextTurn(void* unused) {
  (void)unused;
  return Word(++turn);
}

enum { kMany = 1000 };

/* Gives in which place the last of them was run. */
static void* SpawnMany(void* priority_of_last) {
  weft_task_options options = {.has_worker = 1, .worker = 0};
  weft_task* tasks[kMany];
  turn = 0;
  for (int i = 0; i < kMany; ++i) {
    if (i == kMany - 1) options.priority = (int)(intptr_t)priority_of_last;
    CHECK_OK(weft_task_spawn(pool, TakeNextTurn, NULL, &options, &tasks[i]));
  }
  for (int i = 0; i < kMany - 1; ++i) Join(tasks[i]);
  return Word(Join(tasks[kMany - 1]));
}

static void TestPriorities(void) {
  const weft_task_options options = {.has_worker = 1, .worker = 0};
  for (intptr_t priority = 0; priority < 2; ++priority) {
    weft_task* task;
    CHECK_OK(weft_task_spawn(pool, SpawnMany, Word(priority), &options, &task));
    CHECK((Join(task) == kMany) == (priority == 0));
  }
}

static void* SpawnLate(void* left) {
  weft_reschedule();
  ++turn;
  if (left)
    CHECK_OK(
        weft_task_spawn(pool, SpawnLate, Word((intptr_t)left - 1), NULL, NULL));
  return NULL;
}

int main(void) {
  weft_scheduler_options options = {.threads = 5000};
  CHECK(weft_scheduler_create(&options, &pool) == WEFT_ERROR_INVALID);
  options.threads = 2;
  CHECK_OK(weft_scheduler_create(&options, &pool));
  CHECK_OK(weft_mutex_create(&mutex));
  CHECK_OK(weft_condition_create(&changed));
  CHECK_OK(weft_wait_group_create(&group));

  TestTasks();
  TestChannels();
  TestLocks();
  TestStopsAndSleeps();
  CHECK(Join(Spawn(Block, NULL)) == EDOM);
  TestTimers();
  TestPriorities();

  turn = 0;
  weft_task_detach(Spawn(SpawnLate, Word(99)));
  CHECK_OK(weft_scheduler_destroy(pool));
  CHECK(turn == 100);
  weft_wait_group_destroy(group);
  weft_condition_destroy(changed);
  weft_mutex_destroy(mutex);
  return 0;
}
