/* A user's C program: runs a guest fiber. */

#include <stdio.h>

#include "weft/sce_fiber.h"

static WEFT_SCE_ABI void Multiply(uint64_t left, uint64_t right) {
  sceFiberReturnToThread(left * right, NULL);
}

int main(void) {
  static _Alignas(16) char stack[64 << 10];
  SceFiber fiber;
  uint64_t product = 0;
  _sceFiberInitializeImpl(&fiber, "guest", Multiply, 6, stack, sizeof stack,
                          NULL, 0);
  sceFiberRun(&fiber, 7, &product);
  printf("guest %d\n", (int)product);
  return sceFiberFinalize(&fiber);
}
