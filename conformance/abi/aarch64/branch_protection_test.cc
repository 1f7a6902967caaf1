// BTI and PAC are really enforced, so the other tests' passing means something.

#include <csignal>
#include <cstddef>
#include <cstdint>

#include "conformance/abi/aarch64/child.h"
#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

// Resumes an inline switch this far past its resume address.
template <std::uintptr_t kBytes>
void ResumeSkipping() {
  Pair pair({Form::kInline, Form::kInline}, [](Pair& self) { self.ToMain(); });
  pair.ToPeer();
  static_cast<std::uintptr_t*>(pair.peer)[WEFT_FRAME_PC / 8] += kBytes;
  pair.ToPeer();
}

ABI_TEST(AMissingLandingPadIsCaught) {
  ABI_CHECK(SignalThatEnds(ResumeSkipping<0>) == 0);
  // The landing pad is all that this skips.
  ABI_CHECK(SignalThatEnds(ResumeSkipping<4>) == SIGILL);
}

void SuspendForGood(void* /*data*/, void* from, void* /*argument*/) {
  for (void* unused;;) from = weft_arch_switch(&unused, from, nullptr).from;
}

// Masks the return address that the out-of-line switch has saved.
template <std::uintptr_t kMask>
void ResumeMasking() {
  constexpr int kSavedX30 = 15;
  // At several depths, since one signature in 128 is zero.
  for (std::ptrdiff_t depth = 0; depth < 128; depth += 16) {
    arch::StackExtent stack = FreshStack();
    stack.top -= depth;
    void* frame = arch::Prime(stack, SuspendForGood, nullptr,
                              arch::kDefaultFpControl, nullptr);
    frame = arch::Switch<arch::Fp::kKept>(frame, nullptr).from;
    static_cast<std::uintptr_t*>(frame)[kSavedX30] &= kMask;
    arch::Switch<arch::Fp::kKept>(frame, nullptr);
  }
}

ABI_TEST(AnUnsignedReturnAddressIsCaught) {
  ABI_CHECK(SignalThatEnds(ResumeMasking<~std::uintptr_t{0}>) == 0);
  // Which signal depends on whether the CPU traps at authentication.
  const int signal = SignalThatEnds(ResumeMasking<0x0000'ffff'ffff'ffff>);
  ABI_CHECK(signal == SIGILL || signal == SIGSEGV);
}

}  // namespace
}  // namespace weft::abi
