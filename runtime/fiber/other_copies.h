// A process has two copies of Weft when two of its libraries link it
// statically. Each copy has its own pool and its own running fiber, so neither
// can suspend the other's fibers. These calls stop the process before one
// tries.

#ifndef WEFT_RUNTIME_FIBER_OTHER_COPIES_H_
#define WEFT_RUNTIME_FIBER_OTHER_COPIES_H_

namespace weft::internal {

// For a caller that has no running fiber, and may have expected one.
void RefuseFiberOfAnotherCopy() noexcept;

// For a plain thread that is about to block. If it is another copy's worker,
// the task that would wake it may never run.
void RefuseTaskOfAnotherCopy() noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_FIBER_OTHER_COPIES_H_
