#ifndef WEFT_RUNTIME_GUEST_DEBUGGING_H_
#define WEFT_RUNTIME_GUEST_DEBUGGING_H_

namespace weft::guest::internal {

// Makes guest fibers known to the gdb extension.
void ShowToDebuggers();

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_DEBUGGING_H_
