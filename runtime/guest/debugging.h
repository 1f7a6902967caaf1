#ifndef WEFT_RUNTIME_GUEST_DEBUGGING_H_
#define WEFT_RUNTIME_GUEST_DEBUGGING_H_

#include "runtime/base/debug_layout.h"
#include "weft/arch/attributes.h"

// Where the gdb extension finds the records of guest fibers.
extern "C" WEFT_API const weft::internal::DebugEntry weft_debug_guests[];

#endif  // WEFT_RUNTIME_GUEST_DEBUGGING_H_
