#ifndef WEFT_RUNTIME_C_LOCAL_H_
#define WEFT_RUNTIME_C_LOCAL_H_

#include "weft/fiber_local.h"
#include "weft/weft.h"

namespace weft::internal {

struct CLocalValue {
  ~CLocalValue() {
    if (pointer && destructor) destructor(pointer);
  }

  void* pointer;
  // A copy, since a value may outlive its variable.
  weft_function destructor;
};

}  // namespace weft::internal

struct weft_local {
  explicit weft_local(weft_function function) : destructor(function) {}

  weft_function destructor;
  weft::internal::UntypedLocal values;  // Each is a CLocalValue.
};

#endif  // WEFT_RUNTIME_C_LOCAL_H_
