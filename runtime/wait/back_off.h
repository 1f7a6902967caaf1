#ifndef WEFT_RUNTIME_WAIT_BACK_OFF_H_
#define WEFT_RUNTIME_WAIT_BACK_OFF_H_

namespace weft::internal {

// Waits for another thread to take a short step. As `round` grows it gives up
// the processor, which that thread may need.
void BackOff(unsigned round) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_WAIT_BACK_OFF_H_
