// A function may use registers that the rest of its file does not know of.

#include "conformance/abi/harness.h"
#include "conformance/abi/live_values.h"
#include "conformance/abi/x86_64/has_avx512.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

template <int kBytes>
struct Vector {
  // NOLINTNEXTLINE(modernize-use-using): GCC would drop the attribute.
  typedef int Type __attribute__((vector_size(kBytes)));
};

__attribute__((target("sse2"))) WEFT_OPAQUE void CheckWithSse2() {
  CheckLiveValues<Vector<16>::Type>();
}

__attribute__((target("avx512f"))) WEFT_OPAQUE void CheckWithAvx512() {
  CheckLiveValues<Vector<64>::Type>();
  // Compilers also keep integers in mask registers.
  CheckLiveValues<unsigned short>();
}

ABI_TEST(LiveValuesSurviveInAFunctionForSse2) { CheckWithSse2(); }

ABI_TEST(LiveValuesSurviveInAFunctionForAvx512) {
  if (!kHasAvx512) return Skip("the CPU lacks AVX-512");
  CheckWithAvx512();
}

}  // namespace
}  // namespace weft::abi
