#ifndef WEFT_RUNTIME_STACK_RAW_BYTES_H_
#define WEFT_RUNTIME_STACK_RAW_BYTES_H_

// Marks a function that goes through other frames' bytes, redzones included. It
// must use volatile accesses, lest they become a call that a sanitizer checks.
#define WEFT_RAW_BYTES \
  __attribute__((noinline, no_sanitize("address", "thread")))

#endif  // WEFT_RUNTIME_STACK_RAW_BYTES_H_
