#ifndef WEFT_RUNTIME_FIBER_DEBUG_LAYOUT_H_
#define WEFT_RUNTIME_FIBER_DEBUG_LAYOUT_H_

#include "runtime/base/debug_layout.h"
#include "weft/arch/attributes.h"

extern "C" WEFT_API const weft::internal::DebugEntry weft_debug_fibers[];

#endif  // WEFT_RUNTIME_FIBER_DEBUG_LAYOUT_H_
