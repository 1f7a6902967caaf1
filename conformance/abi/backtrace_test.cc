// Backtraces end at the bottom of a stack, or continue through its Link. With
// BY_FRAME_POINTER they follow frame pointers, and otherwise unwind tables.

#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/live_values.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/probe.h"
#include "conformance/abi/trace.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

Trace trace;
// Return addresses that a trace should show, innermost first.
const void* of_record;
const void* of_body;
const void* of_switcher;
const void* of_resumer;

WEFT_OPAQUE void Record() {
  of_record = __builtin_return_address(0);
#ifdef BY_FRAME_POINTER
  trace = {};
  const auto* fp = static_cast<std::uintptr_t*>(__builtin_frame_address(0));
  // It stops short of the C library, which keeps no frame pointers.
  while (fp && !trace.Has(of_resumer)) {
    const std::uintptr_t* record = fp + kAbi.frame_record;
    ABI_CHECK(trace.Add(record[1]));
    fp = reinterpret_cast<const std::uintptr_t*>(record[0]);
  }
#else
  trace = TraceByUnwindTables();
#endif
}

WEFT_OPAQUE void RecordAndSwitchBack(Pair& pair) {
  of_body = __builtin_return_address(0);
  Record();
  TrashEverything(pair);
}

// Unwinding this frame takes the frame pointer and perhaps the base pointer.
template <Form kForm>
WEFT_OPAQUE void SwitchFromRealignedFrame(Pair& pair) {
  of_switcher = __builtin_return_address(0);
  alignas(128) volatile char fixed = 0;
  *static_cast<volatile char*>(__builtin_alloca(rounds)) = fixed;
  PassToPeer<kForm>(pair);
  fixed = 1;
}

// Unwinding this one takes the stack pointer.
template <Form kForm>
WEFT_OPAQUE void SwitchFromPlainFrame(Pair& pair) {
  of_switcher = __builtin_return_address(0);
  PassToPeer<kForm>(pair);
  rounds = 3;
}

WEFT_OPAQUE void ResumeThrough(Pair::Body switcher, Pair& pair) {
  of_resumer = __builtin_return_address(0);
  switcher(pair);
  rounds = 3;  // Prevents a tail call.
}

template <Form kForm>
void ForEachSwitcher(void (*test)(Forms forms, Pair::Body switcher)) {
  const Note note("form", static_cast<unsigned>(kForm));
  test({kForm, kForm}, SwitchFromPlainFrame<kForm>);
  test({kForm, kForm}, SwitchFromRealignedFrame<kForm>);
}

void ForEachSwitcher(void (*test)(Forms forms, Pair::Body switcher)) {
  ForEachSwitcher<Form::kInline>(test);
  ForEachSwitcher<Form::kInlinePublishing>(test);
  ForEachSwitcher<Form::kOutOfLine>(test);
  ForEachSwitcher<Form::kForStatus>(test);
  ForEachSwitcher<Form::kInlineSharingFp>(test);
}

ABI_TEST(ABacktraceEndsAtTheTrampoline) {
  ForEachSwitcher([](Forms forms, Pair::Body switcher) {
    Pair pair(forms, RecordAndSwitchBack);
    ResumeThrough(switcher, pair);
    ABI_CHECK(trace.Find(of_record) + 1 == trace.Find(of_body));
    ABI_CHECK(trace.Beyond(of_body) <= 1);
  });
}

ABI_TEST(ABacktraceContinuesThroughALink) {
  ForEachSwitcher([](Forms forms, Pair::Body switcher) {
    Pair pair(forms, RecordAndSwitchBack, Pair::Linked::kYes);
    for (int round = 0; round < 2; ++round) {
      ResumeThrough(switcher, pair);
      ABI_CHECK(trace.Find(of_record) + 1 == trace.Find(of_body));
      ABI_CHECK(trace.Find(of_body) < trace.Find(of_switcher));
      ABI_CHECK(trace.Has(of_resumer));
      ABI_CHECK(trace.Find(of_switcher) + 1 == trace.Find(of_resumer));
    }
  });
}

void RecordWhileUnlinked(Pair& pair) {
  of_body = __builtin_return_address(0);
  void* main = Take(&pair.main.frame);
  Record();
  pair.main.frame = main;
  pair.ToMain();
}

ABI_TEST(ABacktraceEndsAtAnEmptyLink) {
  ForEachSwitcher([](Forms forms, Pair::Body switcher) {
    Pair pair(forms, RecordWhileUnlinked, Pair::Linked::kYes);
    ResumeThrough(switcher, pair);
    ABI_CHECK(trace.Has(of_body));
    ABI_CHECK(trace.Beyond(of_body) <= 2);
  });
}

WEFT_OPAQUE void RecordOnAnotherStack(Pair& /*pair*/) {
  of_switcher = __builtin_return_address(0);
  arch::CallOnStack(FreshStack(1), [](void*) { Record(); }, nullptr);
  rounds = 3;
}

ABI_TEST(ABacktraceContinuesOutOfCallOnStack) {
  Pair unused({Form::kInline, Form::kInline}, TrashEverything);
  ResumeThrough(RecordOnAnotherStack, unused);
  ABI_CHECK(trace.Has(of_resumer));
  ABI_CHECK(trace.Find(of_switcher) + 1 == trace.Find(of_resumer));
}

}  // namespace
}  // namespace weft::abi
