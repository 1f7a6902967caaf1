// Registers that only some x86-64 functions have, whether by an attribute or by
// the flags of the whole file.

#include <bit>
#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/live_values.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/x86_64/has_avx512.h"
#include "weft/arch/arch.h"

#define AVX512 __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq")))

namespace weft::abi {
namespace {

constexpr Forms kInline = {Form::kInline, Form::kInline};

// Hides a value, and puts it in a register of the given class.
#define PIN(constraint, value) asm volatile("" : "+" constraint(value))

AVX512 WEFT_OPAQUE void CheckVectors() {
  using Zmm = int __attribute__((vector_size(64)));
  CheckLiveValues<Zmm>();
  CheckLiveValues<double>();
  // GCC spills integers to mask and vector registers.
  CheckLiveValues<std::uint64_t>();
}

AVX512 WEFT_OPAQUE void CheckMask() {
  Pair pair(kInline, TrashEverything);
  std::uint16_t mask = 0x1234;
  for (int round = 0; round < rounds; ++round) {
    PIN("k", mask);
    PassToPeer<Form::kInline>(pair);
    PIN("k", mask);
  }
  ABI_CHECK(mask == 0x1234);
}

// The switch needs this value itself, so a compiler that has spilled it must
// reload it before the switch.
AVX512 WEFT_OPAQUE void CheckValueThatAlsoTravels() {
  Pair pair(kInline, TrashEverything);
  double value = 1.5;
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 8
    for (int use = 0; use < 8; ++use) PIN("v", value);
    PassToPeer<Form::kInline>(pair, std::bit_cast<void*>(value));
#pragma GCC unroll 8
    for (int use = 0; use < 8; ++use) PIN("v", value);
  }
  ABI_CHECK(value == 1.5);
}

// A scheduler would like to start this slow division just before the switch.
AVX512 WEFT_OPAQUE void CheckValueComputedLate() {
  Pair pair(kInline, TrashEverything);
  double value = 64;
  double divisor = 2;
  PIN("v", divisor);
  for (int round = 0; round < rounds; ++round) {
    value /= divisor;
    PassToPeer<Form::kInline>(pair);
    value = value * divisor / divisor;
  }
  ABI_CHECK(value == 8);
}

ABI_TEST(Avx512RegistersSurvive) {
  if (!kHasAvx512) return Skip("the CPU has no AVX-512");
  CheckVectors();
  CheckMask();
  CheckValueThatAlsoTravels();
  CheckValueComputedLate();
  CheckRedZone();
}

}  // namespace
}  // namespace weft::abi
