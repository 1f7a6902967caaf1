// Floating point and vectors where the CPU has them, and the global pointer.
// Needs no C library.

#include <cstddef>
#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/live_values.h"
#include "conformance/abi/pair.h"
#include "weft/arch/arch.h"

#ifdef CPU_HAS_VECTORS
#include <riscv_vector.h>
#endif

namespace weft::abi {
namespace {

#ifdef __riscv_flen
ABI_TEST(LiveValuesAsWideAsTheHardwareSurvive) {
#if __riscv_flen == 64
  CheckLiveValues<double>();
#else
  CheckLiveValues<float>();
#endif
}
#endif

// Nothing here is linked to address data through gp.
ABI_TEST(GpStaysWithTheThread) {
  ForEachMixture([](Forms forms) {
    Pair pair(forms, [](Pair& self) {
      asm volatile("addi gp, gp, 1");
      self.ToMain();
    });
    std::uintptr_t before;
    std::uintptr_t after;
    asm volatile("mv %0, gp" : "=r"(before));
    pair.ToPeer();
    pair.ToPeer();
    asm volatile("mv %0, gp\nmv gp, %1" : "=&r"(after) : "r"(before));
    ABI_CHECK(after == before + 2);
  });
}

#ifdef CPU_HAS_VECTORS
#define VECTOR __attribute__((target("arch=+v")))

// Its convention preserves v1 to v7 and v24 to v31 as well.
template <Form kForm>
VECTOR WEFT_OPAQUE __attribute__((riscv_vector_cc)) vint32m2_t
DoubleAcrossSwitch(Pair& pair, vint32m2_t vector, std::size_t lanes) {
  vector = __riscv_vadd(vector, 1, lanes);
  asm volatile("" : "+vr"(vector));
  PassToPeer<kForm>(pair);
  return __riscv_vadd(vector, vector, lanes);
}

template <Form kForm>
VECTOR WEFT_OPAQUE void CheckVectors() {
  Pair pair({kForm, kForm}, TrashEverything);
  const std::size_t lanes = __riscv_vsetvl_e32m2(4);
  vint32m2_t kept = __riscv_vmv_v_x_i32m2(rounds, lanes);
  vint32m2_t sum = kept;
  for (int round = 0; round < rounds; ++round) {
    sum =
        __riscv_vadd(DoubleAcrossSwitch<kForm>(pair, sum, lanes), kept, lanes);
  }
  std::int32_t result[4] = {};
  __riscv_vse32(result, sum, lanes);
  for (const std::int32_t lane : result) ABI_CHECK(lane == 59);
}

ABI_TEST(VectorsAndTheirLengthSurvive) {
  CheckVectors<Form::kInline>();
  CheckVectors<Form::kOutOfLine>();
}
#endif

}  // namespace
}  // namespace weft::abi
