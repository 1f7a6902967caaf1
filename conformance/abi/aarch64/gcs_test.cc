// Switches with the guarded control stack on. Debian 12's libraries do not know
// of it, so each test turns it on in a child, and none throws.

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>

#include "arch/shadow_stack/shadow_stack.h"
#include "conformance/abi/aarch64/child.h"
#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/probe.h"
#include "conformance/abi/register_checks.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/sce_fiber.h"
#include "weft/stack.h"

namespace weft::abi {
namespace {

// No call that was made before may return, so the system call is inline.
template <void (*kTest)()>
void WithGcs() {
  constexpr int kSetShadowStackStatus = 75;
  ABI_CHECK(!arch::ShadowStacksAreOn());
  asm volatile(
      "mov x8, %0\nmov x0, %1\nmov x1, 1\nmov x2, 0\nmov x3, 0\nmov x4, 0\n"
      "svc 0"
      :
      : "i"(SYS_prctl), "i"(kSetShadowStackStatus)
      : "x0", "x1", "x2", "x3", "x4", "x8", "memory");
  ABI_CHECK(arch::ShadowStacksAreOn());
  kTest();
  _exit(0);
}

#define GCS_TEST(name)                                                    \
  void name##Body();                                                      \
  ABI_TEST(name) { ABI_CHECK(SignalThatEnds(WithGcs<name##Body>) == 0); } \
  void name##Body()

const void* GcsPointer() {
  const void* pointer;
  asm volatile("mrs %0, s3_3_c2_c5_1" : "=r"(pointer));  // GCSPR_EL0
  return pointer;
}

// The kernel reads it for us, and fails where a load would fault.
bool IsMapped(const void* address) {
  int ends[2];
  ABI_CHECK(pipe(ends) == 0);
  const bool readable = write(ends[1], address, 1) == 1;
  close(ends[0]);
  close(ends[1]);
  return readable;
}

// Takes the least stack that a call can.
WEFT_OPAQUE int Recurse(int depth, void (*at_bottom)()) {
  if (depth == 0) return at_bottom(), 0;
  const int below = Recurse(depth - 1, at_bottom);
  asm volatile("");
  return below + 1;
}

void SwitchWithoutShadowStack() {
  Pair pair({Form::kInline, Form::kInline}, TrashEverything);
  pair.ToPeer();
}

ABI_TEST(AContextWithoutItsOwnIsCaught) {
  ABI_CHECK(SignalThatEnds(WithGcs<SwitchWithoutShadowStack>) == SIGSEGV);
}

GCS_TEST(EachMixtureSwitchesItAlongWithFpControl) {
  ForEachMixture([](Forms forms) {
    Pair pair(forms, [](Pair& self) {
      const bool shared = self.forms.peer == Form::kInlineSharingFp;
      const std::uint32_t state = kAbi.fp_states[shared ? 0 : 1];
      abi_write_fp(state);
      PassAndCheckRegisters(self.forms.peer, &self.peer, &self.main.frame, 9);
      ABI_CHECK(FpControlIs(state));
    });
    const arch::ShadowStack shadow = arch::AddShadowStack(pair.peer, 64 << 10);
    for (unsigned seed = 0; seed < 3; ++seed) {
      PassAndCheckRegisters(forms.main, &pair.main.frame, &pair.peer, seed);
      ABI_CHECK(FpControlIs(kAbi.fp_states[0]));
    }
    arch::FreeShadowStack(shadow);
  });
}

GCS_TEST(AContextFreesItWithItsStack) {
  const void* shadow = nullptr;
  {
    Stack stack(64 << 10);
    Context context(stack, [&](Transfer from) {
      shadow = GcsPointer();
      return std::move(from.context).Switch().context;
    });
    std::move(context).Switch();
    ABI_CHECK(IsMapped(shadow));
  }
  ABI_CHECK(!IsMapped(shadow));
}

GCS_TEST(AFiberTakesItToAnotherThreadAndFreesIt) {
  const void* shadow = nullptr;
  {
    Fiber fiber([&] {
      shadow = GcsPointer();
      ABI_CHECK(Recurse(100, [] { this_fiber::Suspend(); }) == 100);
    });
    fiber.Resume();
    ABI_CHECK(IsMapped(shadow));
    std::thread([&] { fiber.Resume(); }).join();
    ABI_CHECK(fiber.done());
  }
  ABI_CHECK(!IsMapped(shadow));
}

GCS_TEST(ItIsAsDeepAsTheStackThatASmallFiberCallsOn) {
  Fiber fiber(
      [] {
        constexpr int kCalls = 60'000;
        Stack large(1 << 20);
        ABI_CHECK(CallOnStack(large, [] { return Recurse(kCalls, [] {}); }) ==
                  kCalls);
      },
      {.stack_size = 16 << 10});
  fiber.Resume();
}

GCS_TEST(AGuestFiberFreesItWhenFinalized) {
  static const void* shadow;
  static SceFiber fiber;
  alignas(16) static std::byte context[4096];
  const SceFiberEntry entry = [](std::uint64_t, std::uint64_t value) {
    shadow = GcsPointer();
    for (;;) sceFiberReturnToThread(value + 1, &value);
  };
  ABI_CHECK(_sceFiberInitializeImpl(&fiber, "guest", entry, 0, context,
                                    sizeof context, nullptr, 0) == 0);
  std::uint64_t value = 0;
  for (int run = 0; run < 3; ++run) sceFiberRun(&fiber, value, &value);
  ABI_CHECK(value == 3 && IsMapped(shadow));
  ABI_CHECK(sceFiberFinalize(&fiber) == 0);
  ABI_CHECK(!IsMapped(shadow));
}

}  // namespace
}  // namespace weft::abi
