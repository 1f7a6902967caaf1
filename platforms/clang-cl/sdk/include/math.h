// Adds the overloads that libc++ expects from Microsoft's header.

#pragma once

#include_next <math.h>

#ifdef __cplusplus
extern "C++" {

#undef fpclassify
template <class Number>
int fpclassify(Number x) {
  return __builtin_fpclassify(FP_NAN, FP_INFINITE, FP_NORMAL, FP_SUBNORMAL,
                              FP_ZERO, x);
}

#define WEFT_PREDICATE(name)    \
  template <class Number>       \
  bool name(Number x) {         \
    return __builtin_##name(x); \
  }
#undef isfinite
#undef isinf
#undef isnan
#undef isnormal
#undef signbit
WEFT_PREDICATE(isfinite)
WEFT_PREDICATE(isinf)
WEFT_PREDICATE(isnan)
WEFT_PREDICATE(isnormal)
WEFT_PREDICATE(signbit)
#undef WEFT_PREDICATE

}  // extern "C++"
#endif
