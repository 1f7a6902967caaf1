/* What a language runtime uses of the C interface, beyond weft_test.c. */

#include <fenv.h>
#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "runtime/c/testing.h"
#include "weft/c_inspect.h"
#include "weft/weft.h"

enum { kSize = 128 << 10, kLarge = 1 << 20 };

static int Holds(weft_range range, const void* address) {
  return (uintptr_t)address - (uintptr_t)range.start < range.size;
}

static weft_fiber* NewFiber(weft_function function, void* argument,
                            int shared_fp) {
  const weft_fiber_options options = {.name = "tested", .shared_fp = shared_fp};
  weft_fiber* fiber;
  CHECK_OK(weft_fiber_create(function, argument, &options, &fiber));
  return fiber;
}

/* Small numbers too, which the switch itself uses for errors. */
static void AddUp(void* unused) {
  intptr_t sum = (intptr_t)weft_fiber_first_value();
  void* next = unused;
  while (weft_fiber_suspend_with(Word(sum), &next) == WEFT_OK && next)
    sum += (intptr_t)next;
  weft_fiber_suspend();
  weft_fiber_suspend_with(Word(99), NULL);
}

static void TestValues(int shared_fp) {
  weft_fiber* fiber = NewFiber(AddUp, NULL, shared_fp);
  void* sum = NULL;
  for (intptr_t i = 1; i <= 4; ++i) {
    CHECK_OK(weft_fiber_resume_with(fiber, Word(i), &sum));
    CHECK(sum == Word(i * (i + 1) / 2));
    (void)weft_fiber_hibernate(fiber);
  }
  /* Plain calls pass null, and what goes to a plain call is written nowhere. */
  CHECK_OK(weft_fiber_resume(fiber));
  CHECK_OK(weft_fiber_resume(fiber));
  CHECK(sum == Word(10));
  CHECK_OK(weft_fiber_resume_with(fiber, Word(1), &sum));
  CHECK(sum == NULL && weft_fiber_get_state(fiber) == WEFT_FIBER_DONE);
  sum = Word(7);
  CHECK(weft_fiber_resume_with(fiber, NULL, &sum) == WEFT_ERROR_DONE);
  CHECK(sum == Word(7));

  CHECK_OK(weft_fiber_reset(fiber, AddUp, NULL));
  CHECK_OK(weft_fiber_resume_with(fiber, NULL, &sum));
  CHECK(sum == NULL);
  CHECK_OK(weft_fiber_destroy(fiber));
  CHECK(weft_fiber_suspend_with(NULL, &sum) == WEFT_ERROR_NOT_IN_FIBER);
}

static void SwapUserData(void* next) {
  CHECK(weft_fiber_user_data(weft_fiber_current()) == Word(1));
  CHECK_OK(weft_fiber_set_user_data(weft_fiber_current(), next));
}

static void TestUserData(void) {
  const weft_fiber_options options = {.user_data = Word(1)};
  weft_fiber* fiber;
  CHECK_OK(weft_fiber_create(SwapUserData, Word(2), &options, &fiber));
  CHECK_OK(weft_fiber_resume(fiber));
  CHECK_OK(weft_fiber_reset(fiber, SwapUserData, NULL));
  (void)weft_fiber_hibernate(fiber);
  CHECK(weft_fiber_user_data(fiber) == Word(2));
  CHECK_OK(weft_fiber_destroy(fiber));
}

static weft_local* local;
static intptr_t destroyed;

static void NoteDestroyed(void* value) { destroyed += (intptr_t)value; }

static void ExitFromDepth(void* levels) {
  if (!levels) weft_fiber_exit(Word(42));
  CHECK(levels != NULL);
  /* Each level is on a stack of its own. */
  weft_ensure_stack(weft_stack_remaining() + 1, ExitFromDepth,
                    Word((intptr_t)levels - 1));
  CHECK(0);
}

static void SetLocalAndExit(void* levels) {
  CHECK(weft_local_get(local) == NULL);
  CHECK_OK(weft_local_set(local, Word(100)));
  CHECK_OK(weft_local_set(local, Word(1)));
  CHECK(weft_local_get(local) == Word(1));
  ExitFromDepth(levels);
}

static void CountRange(weft_range range, void* count) {
  *(int*)count += range.size > 0;
}

static int RootRanges(void) {
  int count = 0;
  CHECK_OK(weft_for_each_root_range(CountRange, &count));
  return count;
}

static void TestExitAndLocals(int shared_fp) {
  CHECK(weft_fiber_exit(NULL) == WEFT_ERROR_NOT_IN_FIBER);
  CHECK_OK(weft_local_create(NoteDestroyed, &local));
  CHECK_OK(weft_local_set(local, Word(10)));
  destroyed = 0;
  weft_fiber* fiber = NewFiber(SetLocalAndExit, Word(0), shared_fp);
  const int ranges = RootRanges();
  for (intptr_t levels = 1; levels <= 3; ++levels) {
    void* result = NULL;
    CHECK_OK(weft_fiber_resume_with(fiber, NULL, &result));
    CHECK(result == Word(42) && destroyed == levels);
    CHECK(weft_fiber_get_state(fiber) == WEFT_FIBER_DONE);
    CHECK_OK(weft_fiber_reset(fiber, SetLocalAndExit, Word(levels)));
    CHECK(RootRanges() == ranges); /* The further stacks have gone. */
  }
  CHECK_OK(weft_fiber_destroy(fiber));
  CHECK(weft_local_get(local) == Word(10));
  weft_local_destroy(local);
  CHECK(destroyed == 13);
}

static void CheckLarge(void* called) {
  CHECK(weft_stack_remaining() >= kLarge);
  CHECK(Holds(weft_stack_bounds(), __builtin_frame_address(0)));
  CHECK_OK(weft_fiber_suspend());
  *(int*)called = 1;
}

static void CheckBounds(void* called) {
  const weft_range own = weft_fiber_stack(weft_fiber_current());
  CHECK(weft_stack_bounds().start == own.start);
  CHECK(weft_stack_bounds().size == own.size);
  CHECK(weft_stack_remaining() < own.size);
  CHECK(weft_ensure_stack(SIZE_MAX, CheckLarge, NULL) == WEFT_ERROR_TOO_LARGE);
  CHECK(weft_ensure_stack(0, NULL, NULL) == WEFT_ERROR_NULL);
  CHECK_OK(weft_ensure_stack(kLarge, CheckLarge, called));
}

static void TestBounds(void) {
  int called = 0;
  weft_fiber* fiber = NewFiber(CheckBounds, &called, 0);
  CHECK_OK(weft_fiber_resume(fiber));
  CHECK(Holds(weft_stack_bounds(), __builtin_frame_address(0)));
  CHECK_OK(weft_fiber_resume(fiber));
  CHECK(called);
  CHECK_OK(weft_fiber_destroy(fiber));
}

static weft_stack* stack;
static jmp_buf handler;
static weft_context interrupter;

static weft_transfer Double(weft_transfer transfer) {
  CHECK(weft_stack_bounds().start == weft_stack_memory(stack));
  transfer.data = Word(2 * (intptr_t)transfer.data);
  return transfer;
}

static weft_transfer Interrupt(weft_transfer transfer) {
  interrupter = transfer.from;
  longjmp(handler, 1);
}

static weft_context Echo(weft_transfer first, void* unused) {
  (void)unused;
  if (setjmp(handler)) weft_context_exit(interrupter, Word(-1));
  weft_transfer transfer = weft_context_switch(first.from, first.data);
  while (transfer.from) {
    transfer = weft_context_switch(transfer.from, transfer.data);
    /* The function, as another language would call it. */
    transfer = (weft_context_switch)(transfer.from, transfer.data);
  }
  return NULL;
}

static void TestSwitchOnTop(void) {
  weft_transfer back = {NULL, NULL};
  CHECK_OK(weft_context_create(stack, Echo, NULL, &back.from));
  for (intptr_t i = 1; i <= 3; ++i) {
    back = weft_context_switch_on_top(back.from, Word(i), Double);
    CHECK(back.data == Word(2 * i));
  }
  back = weft_context_switch(back.from, Word(WEFT_MAYBE_ON_TOP));
  CHECK(back.data == Word(WEFT_MAYBE_ON_TOP));
  back = weft_context_switch_on_top(back.from, NULL, Interrupt);
  CHECK(back.data == Word(-1) && back.from == NULL);
}

#ifndef __EMSCRIPTEN__
static weft_shared_fp_transfer RoundDown(weft_shared_fp_transfer transfer) {
  fesetround(FE_DOWNWARD);
  return transfer;
}

static weft_shared_fp_context RoundUp(weft_shared_fp_transfer transfer,
                                      void* last) {
  fesetround(FE_UPWARD);
  transfer = weft_shared_fp_context_switch(transfer.from, NULL);
  transfer = (weft_shared_fp_context_switch)(transfer.from, transfer.data);
  weft_shared_fp_context_exit(transfer.from, last);
}

static void RoundUpInFiber(void* unused) {
  fesetround(FE_UPWARD);
  weft_fiber_suspend();
  fesetround(FE_UPWARD);
  weft_fiber_exit(unused);
}

static void TestSharedFloatingPointControl(void) {
  weft_shared_fp_transfer back = {NULL, NULL};
  CHECK_OK(weft_shared_fp_context_create(stack, RoundUp, Word(5), &back.from));
  back = weft_shared_fp_context_switch(back.from, NULL);
  CHECK(fegetround() == FE_UPWARD);
  back = weft_shared_fp_context_switch_on_top(back.from, Word(3), RoundDown);
  CHECK(fegetround() == FE_DOWNWARD && back.data == Word(3));
  back = weft_shared_fp_context_switch(back.from, NULL);
  CHECK(fegetround() == FE_DOWNWARD && back.data == Word(5) && !back.from);

  for (int shared_fp = 0; shared_fp < 2; ++shared_fp) {
    fesetround(FE_TONEAREST);
    weft_fiber* fiber = NewFiber(RoundUpInFiber, NULL, shared_fp);
    for (int i = 0; i < 4; ++i) {
      if (i == 2) CHECK_OK(weft_fiber_reset(fiber, RoundUpInFiber, NULL));
      CHECK_OK(weft_fiber_resume(fiber));
      CHECK(fegetround() == (shared_fp ? FE_UPWARD : FE_TONEAREST));
      fesetround(FE_TONEAREST);
    }
    CHECK_OK(weft_fiber_destroy(fiber));
  }
}
#endif

enum { kInLocal = 0x1357, kInUserData = 0x2468, kMoved = 0x3579 };

static void HoldInLocal(void* unused) {
  CHECK_OK(weft_local_set(local, Word(kInLocal)));
  weft_fiber_suspend_with(unused, NULL);
  CHECK(weft_local_get(local) == Word(kMoved));
}

/* Only the short ranges, since a stack may hold stray copies. */
static void FindWords(weft_range range, void* found) {
  if (range.size > 2 * sizeof(void*)) return;
  *(int*)found |= *(void**)range.start == Word(kInLocal);
  *(int*)found |= (*(void**)range.start == Word(kInUserData)) << 1;
}

static void Move(void** value, void* to) { *value = to; }

static void CopyInfo(const weft_fiber_info* info, void* copy) {
  *(weft_fiber_info*)copy = *info;
}

static void TestRoots(void) {
  int found = 0;
  weft_fiber_info info = {.fiber = NULL};
  CHECK_OK(weft_local_create(NULL, &local));
  weft_fiber* fiber = NewFiber(HoldInLocal, NULL, 0);
  CHECK_OK(weft_fiber_set_user_data(fiber, Word(kInUserData)));
  CHECK_OK(weft_fiber_resume(fiber));

  CHECK_OK(weft_for_each_root_range(FindWords, &found));
  CHECK(found == 3);
  CHECK_OK(weft_for_each_fiber(CopyInfo, &info));
  CHECK(info.fiber == fiber && info.state == WEFT_FIBER_SUSPENDED);
  CHECK(strcmp(info.name, "tested") == 0);
  CHECK(Holds(info.stack, info.roots.start));
  CHECK(Holds(info.roots, info.stack_pointer));
  CHECK_OK(weft_local_for_each(local, Move, Word(kMoved)));

  CHECK_OK(weft_fiber_resume(fiber));
  CHECK_OK(weft_fiber_destroy(fiber));
  weft_local_destroy(local);
}

int main(void) {
  CHECK_OK(weft_stack_create(kSize, &stack));
  for (int shared_fp = 0; shared_fp < 2; ++shared_fp) {
    TestValues(shared_fp);
    TestExitAndLocals(shared_fp);
  }
  TestUserData();
  TestBounds();
  TestSwitchOnTop();
#ifndef __EMSCRIPTEN__ /* WebAssembly has one rounding mode. */
  TestSharedFloatingPointControl();
#endif
  TestRoots();
  CHECK_OK(weft_stack_destroy(stack));
  return 0;
}
