// Walks the calls of the running stack.
//
//   WalkStack([&](const CallFrame& frame) { return wants_the_next; });
//
// A CallFrame has these members:
//   pc()           Where it goes on; zero past the last frame.
//   is_exact()     Whether that is an interrupted instruction, and not a return
//   address. sp()           Its stack pointer. function()     Where its
//   function starts.

#ifndef WEFT_RUNTIME_BASE_UNWINDER_H_
#define WEFT_RUNTIME_BASE_UNWINDER_H_

// IWYU pragma: begin_exports
#ifdef _MSC_VER
#include "runtime/base/unwinder_msvc.h"
#else
#include "runtime/base/unwinder_itanium.h"
#endif
// IWYU pragma: end_exports

#endif  // WEFT_RUNTIME_BASE_UNWINDER_H_
