#include "conformance/interpreter/race.h"

#include <cstdint>
#include <mutex>

#include "conformance/script/script.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {

void Race::Compete() {
  // Long enough for a thread to wake, and bounded for a machine with one core.
  constexpr int kSpins = 50000;
  for (uint64_t round = 0; round < rounds_; ++round) {
    Meet(arrivals_);
    ++awake_;
    for (int spin = 0; spin < kSpins && awake_ % 2 != 0;) ++spin;
    const int32_t code = run_(fiber_, 0, nullptr);
    if (code == SCE_OK) continue;
    if (code != SCE_FIBER_ERROR_STATE) refusal_ = code;
    Meet(answers_);
  }
  Meet(arrivals_);
}

void Race::Win() {
  ++wins_;
  Meet(answers_);
}

Outcome Race::Result() const {
  if (wins_ == 0 || refusal_ != SCE_FIBER_ERROR_STATE) {
    return {.code = refusal_};
  }
  Outcome outcome;
  outcome.fields[Key::kWinners] = Value::Number(wins_ == rounds_  ? 1
                                                : wins_ > rounds_ ? 2
                                                                  : 0);
  return outcome;
}

void Race::Meet(uint64_t& count) {
  std::unique_lock lock(mutex_);
  ++count;
  const uint64_t even = count + count % 2;
  changed_.notify_all();
  changed_.wait(lock, [&] { return count >= even; });
}

}  // namespace weft::conformance
