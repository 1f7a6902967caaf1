/* A user's C program: runs a guest fiber and a fiber. */

#include <stdio.h>

#include "weft/sce_fiber.h"
#include "weft/weft.h"

static WEFT_SCE_ABI void Multiply(uint64_t left, uint64_t right) {
  sceFiberReturnToThread(left * right, NULL);
}

static int RunGuest(void) {
  static _Alignas(16) char stack[64 << 10];
  SceFiber fiber;
  uint64_t product = 0;
  _sceFiberInitializeImpl(&fiber, "guest", Multiply, 6, stack, sizeof stack,
                          NULL, 0);
  sceFiberRun(&fiber, 7, &product);
  sceFiberFinalize(&fiber);
  return (int)product;
}

static void Count(void* count) {
  do {
    ++*(int*)count;
  } while (weft_fiber_suspend() == WEFT_OK);
}

static int RunFiber(void) {
  int count = 0;
  weft_fiber* fiber = NULL;
  weft_fiber_create(Count, &count, NULL, &fiber);
  for (int i = 0; i < 3; ++i) weft_fiber_resume(fiber);
  weft_fiber_destroy(fiber);
  return count;
}

int main(void) { printf("guest %d, fiber %d\n", RunGuest(), RunFiber()); }
