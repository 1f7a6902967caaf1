// How a context starts and ends, and calls on another stack. Needs no C
// library.

#include <cstddef>
#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/probe.h"
#include "conformance/abi/register_checks.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

using arch::Fp;

// Compilers align this by trusting the stack pointer.
WEFT_OPAQUE void CheckAlignedOn(void* stack) {
  alignas(std::max_align_t) volatile char local = 0;
  const volatile auto address = reinterpret_cast<std::uintptr_t>(&local);
  ABI_CHECK(address % alignof(std::max_align_t) == 0);
  ABI_CHECK(Holds(*static_cast<arch::StackExtent*>(stack), &local));
}

bool Untouched(const std::byte* begin, const std::byte* end) {
  while (begin < end && *begin == std::byte{kStackFill}) ++begin;
  return begin == end;
}

// Calls `test` with a stack whose top has each alignment.
void ForEachTop(void (*test)(arch::StackExtent& stack)) {
  for (unsigned excess = 0; excess <= 16; ++excess) {
    const Note note("bytes taken off the top", excess);
    arch::StackExtent stack = FreshStack();
    stack.top -= excess;
    test(stack);
    ABI_CHECK(Untouched(stack.top, stack.top + excess));
  }
}

ABI_TEST(AnEntryGetsItsArgumentsOnAnAlignedStack) {
  ForEachTop([](arch::StackExtent& stack) {
    void* frame = arch::Prime(
        stack,
        [](void* data, void* from, void* argument) {
          CheckAlignedOn(argument);
          arch::Leave<Fp::kKept>(from, static_cast<char*>(data) + 1);
        },
        &stack, arch::kDefaultFpControl, nullptr);
    ABI_CHECK(Holds(stack, frame));
    ABI_CHECK(Untouched(stack.limit, stack.top - arch::kPrimedBytes));
    char word[2];
    const arch::Transfer transfer = arch::Switch<Fp::kKept>(frame, word);
    ABI_CHECK(transfer.data == word + 1);
    ABI_CHECK(transfer.from == nullptr);
  });
}

ABI_TEST(CallOnStackAlignsIt) {
  ForEachTop([](arch::StackExtent& stack) {
    arch::CallOnStack(stack, CheckAlignedOn, &stack);
    ABI_CHECK(!Untouched(stack.limit, stack.top));
  });
}

ABI_TEST(CallOnStackPreservesRegistersThoughItsFunctionSwitches) {
  ForEachMixture([](Forms forms) {
    Pair pair(forms, TrashEverything);
    void (*const call_on_stack)(Pair*) = [](Pair* outer) {
      arch::CallOnStack(
          FreshStack(1),
          [](void* inner) { static_cast<Pair*>(inner)->ToPeer(); }, outer);
    };
    const Call call = {reinterpret_cast<void (*)()>(call_on_stack), {&pair}};
    const RegisterFile in = Pattern(1);
    RegisterFile out = {};
    abi_call(&call, &in, &out);
    CheckPreserved(in, out);
  });
}

ABI_TEST(LeaveResumesEachFormWithItsRegistersAndFpControl) {
  ForEachMixture([](Forms forms) {
    static std::uint32_t last_state;
    for (const std::uint32_t state : kAbi.fp_states) {
      last_state = state;
      Pair pair(forms, [](Pair& self) {
        TrashEverything(self);
        abi_write_fp(last_state);
        void* main = Take(&self.main.frame);
        if (self.forms.peer == Form::kInlineSharingFp) {
          arch::Leave<Fp::kShared>(main, nullptr);
        }
        arch::Leave<Fp::kKept>(main, nullptr);
      });
      pair.ToPeer();
      PassAndCheckRegisters(forms.main, &pair.main.frame, &pair.peer, 1);
      ABI_CHECK(pair.peer == nullptr);
      const bool shared = forms.main == Form::kInlineSharingFp;
      ABI_CHECK(FpControlIs(shared ? state : kAbi.fp_states[0]));
      abi_write_fp(kAbi.fp_states[0]);
    }
  });
}

void CheckStartsUnder(arch::FpControl control, std::uint32_t expected) {
  void* frame = arch::Prime(
      FreshStack(),
      [](void* /*data*/, void* from, void* state) {
        ABI_CHECK(FpControlIs(*static_cast<std::uint32_t*>(state)));
        arch::Leave<Fp::kKept>(from, nullptr);
      },
      &expected, control, nullptr);
  arch::Switch<Fp::kKept>(frame, nullptr);
}

ABI_TEST(AnEntryStartsUnderTheGivenFpControl) {
  const std::uint32_t initial = kAbi.fp_states[0];
  ABI_CHECK(FpControlIs(initial));
  for (const std::uint32_t state : kAbi.fp_states) {
    abi_write_fp(state);
    const arch::FpControl control = arch::CurrentFpControl();
    CheckStartsUnder(arch::kDefaultFpControl, initial);
    CheckStartsUnder(arch::kFlushingFpControl, kAbi.fp_flushing);
    abi_write_fp(initial);
    CheckStartsUnder(control, state);
  }
}

}  // namespace
}  // namespace weft::abi
