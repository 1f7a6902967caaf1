// Two threads call Run on one fiber at the same moment, round after round.

#ifndef WEFT_CONFORMANCE_INTERPRETER_RACE_H_
#define WEFT_CONFORMANCE_INTERPRETER_RACE_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "conformance/script/script.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {

class Race {
 public:
  Race(decltype(&sceFiberRun) run, SceFiber* fiber, uint64_t rounds)
      : run_(run), fiber_(fiber), rounds_(rounds) {}

  // Called by both threads. Returns when both have run their last round.
  void Compete();

  // Called by the fiber each time it gets control. Returns once the other
  // thread has its answer, which so cannot depend on timing.
  void Win();

  Outcome Result() const;

 private:
  // Returns when `count`, raised by one, has become even.
  void Meet(uint64_t& count);

  const decltype(&sceFiberRun) run_;
  SceFiber* const fiber_;
  const uint64_t rounds_;

  std::mutex mutex_;
  std::condition_variable changed_;
  uint64_t arrivals_ = 0;
  uint64_t answers_ = 0;
  std::atomic<uint32_t> awake_ = 0;
  std::atomic<uint32_t> wins_ = 0;
  std::atomic<int32_t> refusal_ = SCE_FIBER_ERROR_STATE;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_RACE_H_
