/* For the tests that are written in C. */

#ifndef WEFT_RUNTIME_C_TESTING_H_
#define WEFT_RUNTIME_C_TESTING_H_

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) Check(condition, #condition, __FILE__, __LINE__)
#define CHECK_OK(call) CHECK((call) == WEFT_OK)

static inline void Check(int holds, const char* text, const char* file,
                         int line) {
  if (holds) return;
  fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
  exit(1);
}

static inline void* Word(intptr_t number) { return (void*)number; }

#endif /* WEFT_RUNTIME_C_TESTING_H_ */
