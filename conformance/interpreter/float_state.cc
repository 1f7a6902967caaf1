#include "conformance/interpreter/float_state.h"

#include <cfenv>
#include <limits>

#include "conformance/script/script.h"

namespace weft::conformance {
namespace {

int FenvMode(Word mode) {
  if (mode == Word::kUp) return FE_UPWARD;
  if (mode == Word::kDown) return FE_DOWNWARD;
  return mode == Word::kZero ? FE_TOWARDZERO : FE_TONEAREST;
}

// Volatile, so that the sum is made here and now.
bool RoundsAwayFrom(double start, double nudge) {
  volatile double sum = start;
  sum = sum + nudge;
  return sum != start;
}

Word RoundingOfArithmetic() {
  constexpr double kTiny = 1e-30;
  if (RoundsAwayFrom(1, kTiny)) return Word::kUp;
  if (RoundsAwayFrom(-1, -kTiny)) return Word::kDown;
  return RoundsAwayFrom(1, -kTiny) ? Word::kZero : Word::kNearest;
}

}  // namespace

void SetRounding(Word mode) { std::fesetround(FenvMode(mode)); }

Word ObserveRounding() {
  const Word mode = RoundingOfArithmetic();
  return FenvMode(mode) == std::fegetround() ? mode : Word::kUnknown;
}

Word ObserveDenormals() {
  volatile double value = std::numeric_limits<double>::min();
  value = value / 2;
  return value == 0 ? Word::kFlushed : Word::kKept;
}

}  // namespace weft::conformance
