// SVE in functions that alone have it, and the platform register.

#include <arm_sve.h>
#include <sys/auxv.h>

#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/live_values.h"
#include "conformance/abi/pair.h"
#include "weft/arch/arch.h"

#define SVE __attribute__((target("+sve")))

namespace weft::abi {
namespace {

// Taking scalable vectors makes this preserve z8 to z23 and p4 to p15 as well.
template <Form kForm>
SVE WEFT_OPAQUE svint32_t DoubleAcrossSwitch(Pair& pair, svbool_t lanes,
                                             svint32_t vector) {
  PassToPeer<kForm>(pair);
  return svadd_z(lanes, vector, vector);
}

template <Form kForm>
SVE WEFT_OPAQUE void CheckScalableVectors() {
  Pair pair({kForm, kForm}, TrashEverything);
  const int lanes = static_cast<int>(svcntw()) - 1;
  svbool_t active = svwhilelt_b32(0, lanes);
  svint32_t kept = svdup_s32(rounds);
  asm volatile("" : "+Upa"(active), "+w"(kept));
  svint32_t sum = kept;
  for (int round = 0; round < rounds; ++round) {
    sum = svadd_z(active, DoubleAcrossSwitch<kForm>(pair, active, sum), kept);
  }
  ABI_CHECK(svaddv(svptrue_b32(), sum) == lanes * 45);
}

ABI_TEST(ScalableVectorsAndPredicatesSurvive) {
  if (!(getauxval(AT_HWCAP) & HWCAP_SVE)) return Skip("the CPU has no SVE");
  CheckScalableVectors<Form::kInline>();
  CheckScalableVectors<Form::kOutOfLine>();
}

#ifdef X18_IS_RESERVED
ABI_TEST(X18StaysWithTheThread) {
  ForEachMixture([](Forms forms) {
    Pair pair(forms, [](Pair& self) {
      asm volatile("add x18, x18, 1");
      self.ToMain();
    });
    asm volatile("mov x18, 40");
    pair.ToPeer();
    pair.ToPeer();
    std::uint64_t x18;
    asm volatile("mov %0, x18" : "=r"(x18));
    ABI_CHECK(x18 == 42);
  });
}
#endif

}  // namespace
}  // namespace weft::abi
