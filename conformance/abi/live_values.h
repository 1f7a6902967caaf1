// Values that the compiler keeps live across a switch, which an incomplete
// clobber list would leave in registers. All of this is inlined, so that it is
// compiled for the caller's target.

#ifndef WEFT_CONFORMANCE_ABI_LIVE_VALUES_H_
#define WEFT_CONFORMANCE_ABI_LIVE_VALUES_H_

#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/register_checks.h"
#include "weft/arch/arch.h"

namespace weft::abi {

// Opaque, so that loops over it stay loops and registers are worth using.
inline volatile int rounds = 3;

template <Form kForm>
WEFT_ALWAYS_INLINE void* PassToPeer(Pair& pair, void* data = nullptr) {
  return Pass<kForm>(&pair.main.frame, &pair.peer, data);
}

// More values than any register file holds.
template <typename T, Form kForm>
WEFT_ALWAYS_INLINE void CheckLiveValuesAcross() {
  constexpr int kCount = 34;
  static volatile T memory[kCount];
  for (int i = 0; i < kCount; ++i) memory[i] = T{} + (i + 1);

  Pair pair({kForm, kForm}, TrashEverything);
  T values[kCount];
#pragma GCC unroll 34
  for (int i = 0; i < kCount; ++i) values[i] = memory[i];
  for (int round = 0; round < rounds; ++round) {
    PassToPeer<kForm>(pair);
#pragma GCC unroll 34
    for (T& value : values) value += value;
  }
#pragma GCC unroll 34
  for (int i = 0; i < kCount; ++i) memory[i] = values[i];

  for (int i = 0; i < kCount; ++i) {
    const T expected = T{} + (i + 1) * 8;
    ABI_CHECK(SameBytes(&memory[i], &expected, sizeof expected));
  }
}

// The out-of-line forms are calls, which compilers get right unaided.
template <typename T>
WEFT_ALWAYS_INLINE void CheckLiveValues() {
  CheckLiveValuesAcross<T, Form::kInlinePublishing>();
  CheckLiveValuesAcross<T, Form::kInlineSharingFp>();
}

// A leaf function, which may keep its locals below the stack pointer.
WEFT_OPAQUE static int SumLeafLocals(Pair& pair) {
  volatile int locals[28];
  for (int i = 0; i < 28; ++i) locals[i] = i;
  PassToPeer<Form::kInline>(pair);
  int sum = 0;
  for (const int local : locals) sum += local;
  return sum;
}

inline void CheckRedZone() {
  Pair pair({Form::kInline, Form::kInline}, TrashEverything);
  ABI_CHECK(SumLeafLocals(pair) == 27 * 28 / 2);
}

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_LIVE_VALUES_H_
