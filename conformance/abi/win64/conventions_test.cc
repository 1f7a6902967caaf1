// Where Win64 meets System V, and the system's unwinder meets a saved frame.

#include <windows.h>

#include <cstddef>
#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/probe.h"
#include "conformance/abi/register_checks.h"
#include "weft/arch/arch.h"
#include "weft/sce_fiber.h"

namespace weft::abi {
namespace {

template <typename Function>
void CheckCallPreserves(Function* function, void* first = nullptr,
                        void* second = nullptr, void* third = nullptr) {
  const Call call = {reinterpret_cast<void (*)()>(function),
                     {first, second, third}};
  const RegisterFile in = Pattern(1);
  RegisterFile out = {};
  abi_call(&call, &in, &out);
  CheckPreserved(in, out);
}

// Called directly, so that no compiled code saves what the assembly forgets.
ABI_TEST(TheOutOfLineSwitchIsAWin64Function) {
  Pair pair({Form::kOutOfLine, Form::kOutOfLine}, TrashEverything);
  arch::Transfer result = {};
  CheckCallPreserves(weft_arch_switch, &result, &pair.main.frame,
                     Take(&pair.peer));
  ABI_CHECK(result.from == pair.peer);
}

SceFiber guest;

void ReturnToThread() { sceFiberReturnToThread(0, nullptr); }

void WEFT_SCE_ABI TrashAndReturn(std::uint64_t first, std::uint64_t second) {
  ABI_CHECK(first == 11 && second == 22);
  for (;;) {
    abi_write_fp(kAbi.fp_states[2]);
    RegisterFile junk = Pattern(0xdead);
    const Call call = {ReturnToThread, {}};
    abi_call(&call, &junk, &junk);
  }
}

void RunGuest() { ABI_CHECK(sceFiberRun(&guest, 22, nullptr) == SCE_OK); }

ABI_TEST(TheHostsRegistersSurviveAGuest) {
  const arch::StackExtent stack = FreshStack();
  ABI_CHECK(_sceFiberInitializeImpl(&guest, "guest", TrashAndReturn, 11,
                                    stack.limit, stack.top - stack.limit,
                                    nullptr, 0) == SCE_OK);
  for (int round = 0; round < 2; ++round) {  // A start, then a resumption.
    CheckCallPreserves(RunGuest);
    ABI_CHECK(FpControlIs(kAbi.fp_states[0]));
  }
}

// Whether a walk from `frame` passes `address` and ends at the top of `stack`.
bool UnwindsThrough(const void* frame, const void* address,
                    const arch::StackExtent& stack) {
  const arch::ResumePoint point = arch::Inspect(frame);
  CONTEXT registers = {};
  registers.Rip = point.pc;
  registers.Rsp = point.sp;
  registers.Rbp = point.fp;
  bool passed = false;
  DWORD64 image;
  while (auto* entry = RtlLookupFunctionEntry(registers.Rip, &image, nullptr)) {
    DWORD64 establisher;
    void* data;
    RtlVirtualUnwind(UNW_FLAG_NHANDLER, image, registers.Rip, entry, &registers,
                     &data, &establisher, nullptr);
    passed |= registers.Rip == reinterpret_cast<DWORD64>(address);
  }
  return passed && registers.Rip == 0 &&
         registers.Rsp == reinterpret_cast<DWORD64>(stack.top);
}

ABI_TEST(ASuspendedFrameUnwindsToItsEntry) {
  ForEachMixture([](Forms forms) {
    static const void* of_body;
    Pair pair(forms, [](Pair& self) {
      of_body = __builtin_return_address(0);
      self.ToMain();
      of_body = nullptr;
    });
    pair.ToPeer();
    ABI_CHECK(UnwindsThrough(pair.peer, of_body, pair.stack));
  });
}

}  // namespace
}  // namespace weft::abi
