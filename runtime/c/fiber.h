// What a weft_fiber is: a FiberRecord of kind kC, with this body.

#ifndef WEFT_RUNTIME_C_FIBER_H_
#define WEFT_RUNTIME_C_FIBER_H_

#include <new>

#include "weft/arch/attributes.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"
#include "weft/weft.h"

namespace weft::internal {

struct CFiberBody {
  void operator()(FiberRecord&, void*) const { function(argument); }
  weft_function function;
  void* argument;
  // Values do not travel with the switch. The side that leaves writes its own
  // straight to where the other side wants it, if that wants one.
  void** to_fiber = &first_value;
  void** to_resumer = nullptr;
  void* first_value = nullptr;
};

// The fiber is awake.
WEFT_ALWAYS_INLINE CFiberBody& BodyOf(FiberRecord& fiber) {
  return *std::launder(BodyOn<CFiberBody>(StackOf(fiber)));
}

inline FiberRecord* FiberOf(const weft_fiber* fiber) {
  return reinterpret_cast<FiberRecord*>(const_cast<weft_fiber*>(fiber));
}

inline FiberRecord* IfOfC(FiberRecord* fiber) {
  return fiber && fiber->kind == FiberKind::kC ? fiber : nullptr;
}

// Gives a fiber that is not done a frame, if it can have one.
weft_status MakeResumable(FiberRecord& fiber);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_C_FIBER_H_
