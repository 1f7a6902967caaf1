/* The C interface, used from C. */

#include "weft/weft.h"

#include <string.h>

#include "runtime/c/testing.h"

enum { kSize = 128 << 10 };

static int IsOn(const weft_stack* stack, const void* address) {
  return (uintptr_t)address - (uintptr_t)weft_stack_memory(stack) <
         weft_stack_size(stack);
}

static void CheckOnStack(void* stack) {
  CHECK(IsOn(stack, __builtin_frame_address(0)));
}

static void TestStacks(void) {
  static char memory[kSize];
  weft_stack* stack = NULL;
  CHECK(weft_stack_create(0, &stack) == WEFT_ERROR_SIZE);
  CHECK(weft_stack_create(SIZE_MAX, &stack) == WEFT_ERROR_TOO_LARGE);
  CHECK(weft_stack_create(kSize, NULL) == WEFT_ERROR_NULL);
  CHECK(weft_stack_borrow(memory, 16, &stack) == WEFT_ERROR_SIZE);
  CHECK(stack == NULL);

  CHECK(weft_stack_borrow(memory + 1, kSize - 4, &stack) == WEFT_OK);
  CHECK(weft_call_on_stack(stack, CheckOnStack, stack) == WEFT_OK);
  CHECK(weft_stack_destroy(stack) == WEFT_OK);
  CHECK(weft_stack_destroy(NULL) == WEFT_OK);
}

static weft_context AddStep(weft_transfer transfer, void* step) {
  while (transfer.data) {
    *(int*)transfer.data += *(int*)step;
    transfer = weft_context_switch(transfer.from, step);
  }
  return transfer.from;
}

static void TestContexts(void) {
  weft_stack* stack;
  weft_context context;
  int step = 3;
  int sum = 0;
  CHECK(weft_stack_create(kSize, &stack) == WEFT_OK);
  CHECK(weft_context_create(stack, NULL, NULL, &context) == WEFT_ERROR_NULL);
  CHECK(weft_context_create(stack, AddStep, &step, &context) == WEFT_OK);
  for (int i = 0; i < 4; ++i) {
    const weft_transfer back = weft_context_switch(context, &sum);
    CHECK(back.data == &step && IsOn(stack, back.from));
    context = back.from;
  }
  CHECK(sum == 12);
  CHECK(weft_context_switch(context, NULL).from == NULL);
  CHECK(weft_stack_destroy(stack) == WEFT_OK);
}

static void CountTwice(void* count) {
  weft_fiber* self = weft_fiber_current();
  CHECK(weft_fiber_get_state(self) == WEFT_FIBER_RUNNING);
  CHECK(weft_fiber_resume(self) == WEFT_ERROR_RUNNING);
  CHECK(weft_fiber_destroy(self) == WEFT_ERROR_RUNNING);
  CHECK(weft_fiber_reset(self, CountTwice, NULL) == WEFT_ERROR_RUNNING);
  ++*(int*)count;
  CHECK(weft_fiber_suspend() == WEFT_OK);
  ++*(int*)count;
}

static void ResumeInner(void* inner) {
  weft_fiber* self = weft_fiber_current();
  CHECK(weft_fiber_resume(inner) == WEFT_OK);
  CHECK(weft_fiber_current() == self);
}

static void TestFibers(void) {
  const weft_fiber_options options = {.name = "counter"};
  weft_fiber* fiber;
  weft_fiber* outer;
  int count = 0;
  CHECK(weft_fiber_suspend() == WEFT_ERROR_NOT_IN_FIBER);
  CHECK(weft_fiber_resume(NULL) == WEFT_ERROR_NULL);
  CHECK(weft_fiber_create(CountTwice, &count, &options, &fiber) == WEFT_OK);
  CHECK(strcmp(weft_fiber_name(fiber), "counter") == 0);
  CHECK(weft_fiber_get_state(fiber) == WEFT_FIBER_FRESH);

  CHECK(weft_fiber_create(ResumeInner, fiber, NULL, &outer) == WEFT_OK);
  CHECK(weft_fiber_resume(outer) == WEFT_OK);
  CHECK(weft_fiber_destroy(outer) == WEFT_OK);
  CHECK(count == 1 && weft_fiber_get_state(fiber) == WEFT_FIBER_SUSPENDED);
  CHECK(weft_fiber_resume(fiber) == WEFT_OK);
  CHECK(count == 2 && weft_fiber_resume(fiber) == WEFT_ERROR_DONE);

  for (int i = 0; i < 2; ++i) {
    CHECK(weft_fiber_reset(fiber, CountTwice, &count) == WEFT_OK);
    CHECK(weft_fiber_resume(fiber) == WEFT_OK);
  }
  CHECK(weft_fiber_destroy(fiber) == WEFT_OK);
  CHECK(count == 4 && weft_fiber_current() == NULL);
}

static void TestHibernationAndHighWater(void) {
  weft_fiber* fiber;
  int count = 0;
  CHECK(weft_fiber_create(CountTwice, &count, NULL, &fiber) == WEFT_OK);
  CHECK(weft_fiber_stack_high_water(fiber) > 0);
  CHECK(weft_fiber_measure_stack(fiber) == WEFT_OK);
  CHECK(weft_fiber_resume(fiber) == WEFT_OK);
  CHECK(weft_fiber_measure_stack(fiber) == WEFT_ERROR_INVALID);
  CHECK(weft_fiber_stack_high_water(fiber) > 0);
  CHECK(weft_fiber_stack_high_water(fiber) < 128 << 10);
#ifdef __EMSCRIPTEN__ /* WebAssembly cannot give memory back. */
  CHECK(weft_fiber_hibernate(fiber) != WEFT_OK);
  CHECK(weft_fiber_resume(fiber) == WEFT_OK && count == 2);
#else
  {
    weft_fiber* const all[] = {fiber, NULL, fiber};
    CHECK(weft_fiber_hibernate_all(all, 3) == WEFT_OK);
  }
  CHECK(weft_fiber_get_state(fiber) == WEFT_FIBER_HIBERNATED);
  CHECK(weft_fiber_hibernate(fiber) == WEFT_OK);
  CHECK(weft_fiber_resume(fiber) == WEFT_OK && count == 2);
  CHECK(weft_fiber_reset(fiber, CountTwice, &count) == WEFT_OK);
  CHECK(weft_fiber_hibernate(fiber) == WEFT_OK);
#endif
  CHECK(weft_fiber_destroy(fiber) == WEFT_OK && count == 2);
}

static void UseStack(void* bytes) {
  volatile char* memory = __builtin_alloca((size_t)bytes);
  for (size_t i = (size_t)bytes; i >= 512; i -= 512) memory[i - 1] = 1;
}

static void TestMeasuringEveryFiber(void) {
  weft_fiber* fiber;
  CHECK_OK(weft_fiber_create(UseStack, Word(200000), NULL, &fiber));
  CHECK_OK(weft_fiber_resume(fiber));
  CHECK_OK(weft_fiber_destroy(fiber));

  weft_set_stack_measuring(1);
  CHECK_OK(weft_fiber_create(UseStack, Word(10000), NULL, &fiber));
  weft_set_stack_measuring(0);
  CHECK_OK(weft_fiber_resume(fiber));
  CHECK(weft_fiber_stack_high_water(fiber) > 9000);
  CHECK(weft_fiber_stack_high_water(fiber) < 128 << 10);
  CHECK_OK(weft_fiber_destroy(fiber));
}

static void TestFiberOnCallersStack(void) {
  weft_fiber_options options = {.stack = NULL};
  weft_fiber* fiber;
  CHECK(weft_stack_create(kSize, &options.stack) == WEFT_OK);
  CHECK(weft_fiber_create(CheckOnStack, options.stack, &options, &fiber) ==
        WEFT_OK);
  CHECK(weft_stack_destroy(options.stack) == WEFT_ERROR_STACK_IN_USE);
  CHECK(weft_fiber_resume(fiber) == WEFT_OK);
  CHECK(weft_fiber_destroy(fiber) == WEFT_OK);
  CHECK(weft_stack_destroy(options.stack) == WEFT_OK);
}

/* The array may start exactly at the frame address of the functions called. */
__attribute__((noinline)) static void TestLocalArrayIsNotTheCallersStack(void) {
  char memory[16 << 10];
  static weft_stack* stack;
  static weft_context context;
  CHECK(weft_stack_borrow(memory, sizeof memory, &stack) == WEFT_OK);
  CHECK(weft_context_create(stack, AddStep, NULL, &context) == WEFT_OK);
  CHECK(weft_stack_destroy(stack) == WEFT_OK);
}

static void TryToTake(void* stack) {
  const weft_fiber_options options = {.stack = stack};
  weft_fiber* fiber;
  weft_context context;
  CHECK(weft_call_on_stack(stack, TryToTake, NULL) == WEFT_ERROR_STACK_IN_USE);
  CHECK(weft_context_create(stack, AddStep, NULL, &context) ==
        WEFT_ERROR_STACK_IN_USE);
  CHECK(weft_fiber_create(TryToTake, NULL, &options, &fiber) ==
        WEFT_ERROR_STACK_IN_USE);
  CHECK(weft_stack_destroy(stack) == WEFT_ERROR_STACK_IN_USE);
}

static weft_context TryToTakeFromAContext(weft_transfer first, void* stack) {
  TryToTake(stack);
  return first.from;
}

static void TestStackThatTheCallerRunsOnIsRefused(void) {
  weft_stack* stack;
  weft_context context;
  CHECK(weft_stack_create(kSize, &stack) == WEFT_OK);
  CHECK(weft_call_on_stack(stack, TryToTake, stack) == WEFT_OK);
  CHECK(weft_context_create(stack, TryToTakeFromAContext, stack, &context) ==
        WEFT_OK);
  CHECK(weft_context_switch(context, NULL).from == NULL);
  CHECK(weft_stack_destroy(stack) == WEFT_OK);
}

static void Suspend(void* unused) {
  (void)unused;
  weft_fiber_suspend();
}

static void SuspendOn(void* stack) { weft_call_on_stack(stack, Suspend, NULL); }

static void TestStackOfAnAbandonedCallCanBeFreed(void) {
  weft_stack* stack;
  weft_fiber* fiber;
  CHECK(weft_stack_create(kSize, &stack) == WEFT_OK);
  CHECK(weft_fiber_create(SuspendOn, stack, NULL, &fiber) == WEFT_OK);
  CHECK(weft_fiber_resume(fiber) == WEFT_OK);
  CHECK(weft_fiber_destroy(fiber) == WEFT_OK);
  CHECK(weft_stack_destroy(stack) == WEFT_OK);
}

static void TestEveryStatusHasItsOwnText(void) {
  for (weft_status a = WEFT_OK; a <= WEFT_ERROR_CLOSED; ++a) {
    for (weft_status b = -1; b < a; ++b) {
      CHECK(strcmp(weft_status_text(a), weft_status_text(b)) != 0);
    }
  }
}

int main(void) {
  TestStacks();
  TestContexts();
  TestFibers();
  TestHibernationAndHighWater();
  TestMeasuringEveryFiber();
  TestFiberOnCallersStack();
  TestLocalArrayIsNotTheCallersStack();
  TestStackThatTheCallerRunsOnIsRefused();
  TestStackOfAnAbandonedCallCanBeFreed();
  TestEveryStatusHasItsOwnText();
  return 0;
}
