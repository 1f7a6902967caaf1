// Floating point as a program sees it, through the C library.

#include <cfenv>
#include <cstdio>
#include <string_view>

#include "conformance/abi/harness.h"
#include "conformance/abi/live_values.h"
#include "conformance/abi/pair.h"

namespace weft::abi {
namespace {

template <typename T>
WEFT_OPAQUE bool RoundsUpward() {
  const volatile T tiny = T(1e-37);
  const volatile T sum = 1 + tiny;
  return sum > 1;
}

// On x86-64, float and long double obey different control registers.
void CheckRoundsUpward(bool upward) {
  ABI_CHECK(RoundsUpward<float>() == upward);
  ABI_CHECK(RoundsUpward<long double>() == upward);
}

ABI_TEST(RoundingStaysWithItsContext) {
  ForEachMixture([](Forms forms) {
    if (forms.main == Form::kInlineSharingFp) return;
    Pair pair(forms, [](Pair& self) {
      std::fesetround(FE_UPWARD);
      self.ToMain();
      CheckRoundsUpward(true);
    });
    for (int round = 0; round < 2; ++round) {
      pair.ToPeer();
      CheckRoundsUpward(false);
    }
  });
}

#ifdef __GLIBC__
// On x87, unmasking an exception whose flag another context raised is a trap.
ABI_TEST(AnotherContextsFlagDoesNotTrapOneThatUnmasksIt) {
  ForEachMixture([](Forms forms) {
    if (forms.main == Form::kInlineSharingFp) return;
    static volatile long double zero = 0;
    static volatile long double result;
    std::feclearexcept(FE_ALL_EXCEPT);
    Pair pair(forms, [](Pair& self) {
      if (std::fetestexcept(FE_DIVBYZERO) == 0) feenableexcept(FE_DIVBYZERO);
      self.ToMain();
      result = zero + 1;
    });
    pair.ToPeer();
    result = 1 / zero;
    pair.ToPeer();
    ABI_CHECK(result == 1);
  });
}
#endif

ABI_TEST(LiveFloatingPointValuesSurvive) {
  using Vector = int __attribute__((vector_size(16)));
  CheckLiveValues<double>();
  CheckLiveValues<Vector>();
}

// A variadic call spills vector registers with aligned stores.
ABI_TEST(AContextCanPrintADouble) {
  static char text[8];
  Pair pair({Form::kInline, Form::kInline}, [](Pair& self) {
    std::snprintf(text, sizeof text, "%.2f", rounds / 4.0);
    self.ToMain();
  });
  pair.ToPeer();
  ABI_CHECK(std::string_view(text) == "0.75");
}

}  // namespace
}  // namespace weft::abi
