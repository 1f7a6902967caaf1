// A function that keeps data in SME's ZA finds it again after a call that
// switches. This plays that function's part of AAPCS64's lazy save by hand,
// since GCC 12 knows no SME.

#include <sys/auxv.h>

#include <cstddef>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include "conformance/abi/harness.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft::abi {
namespace {

using Za = std::vector<std::uint8_t>;

bool HasSme() { return getauxval(AT_HWCAP2) & 1 << 23; }

// ZA is a square with this many bytes to a side.
std::size_t Side() {
  register std::size_t x0 asm("x0");
  asm(".inst 0x04bf5820" : "=r"(x0));  // rdsvl x0, 1
  return x0;
}

// `kInstruction` moves slice w12 to or from [x0].
template <std::uint32_t kInstruction>
void Move(Za& za) {
  const std::size_t side = Side();
  for (std::uint32_t slice = 0; slice < side; ++slice) {
    std::uint8_t* const row = &za[slice * side];
    register std::uint8_t* x0 asm("x0") = row;
    register std::uint32_t w12 asm("w12") = slice;
    asm volatile(".inst %c0"
                 :
                 : "i"(kInstruction), "r"(x0), "r"(w12)
                 : "memory");
  }
}
constexpr std::uint32_t kLoad = 0xe1000000;
constexpr std::uint32_t kStore = 0xe1200000;

struct alignas(16) SaveRequest {
  std::uint8_t* buffer;
  std::uint64_t slices;
};

SaveRequest* PendingRequest() {
  SaveRequest* request;
  asm volatile("mrs %0, s3_3_c13_c0_5" : "=r"(request));
  return request;
}

void SetRequest(SaveRequest* request) {
  asm volatile("msr s3_3_c13_c0_5, %0" : : "r"(request) : "memory");
}

template <typename Call>
void KeepInZaAcross(std::uint8_t seed, Call call) {
  ABI_CHECK(!PendingRequest());  // None of another context.
  Za wanted(Side() * Side());
  for (std::uint8_t& byte : wanted) byte = seed += 7;
  Za saved(wanted.size());
  Za found(wanted.size());
  SaveRequest request = {saved.data(), Side()};
  asm volatile(".inst 0xd503457f");  // smstart za
  Move<kLoad>(wanted);
  SetRequest(&request);
  call();
  asm volatile(".inst 0xd503457f");
  if (!PendingRequest()) Move<kLoad>(saved);
  SetRequest(nullptr);
  Move<kStore>(found);
  asm volatile(".inst 0xd503447f");  // smstop za
  ABI_CHECK(found == wanted);
}

ABI_TEST(ZaSurvivesAFiberAndAChangeOfThread) {
  if (!HasSme()) return Skip("the CPU has no SME");
  Fiber fiber([] { KeepInZaAcross(1, [] { this_fiber::Suspend(); }); });
  KeepInZaAcross(2, [&] { fiber.Resume(); });
  std::thread([&] { KeepInZaAcross(3, [&] { fiber.Resume(); }); }).join();
  ABI_CHECK(fiber.done());
}

ABI_TEST(ZaSurvivesASharedFpContext) {
  if (!HasSme()) return Skip("the CPU has no SME");
  Stack stack(Stack::kDefaultSize);
  SharedFpContext context(stack, [](SharedFpTransfer from) {
    KeepInZaAcross(4, [&] { from = std::move(from.context).Switch(); });
    return std::move(from.context);
  });
  while (context) {
    KeepInZaAcross(5, [&] { context = std::move(context).Switch().context; });
  }
}

ABI_TEST(ZaSurvivesAFiberOfC) {
  if (!HasSme()) return Skip("the CPU has no SME");
  weft_fiber* fiber;
  weft_fiber_create([](void*) { KeepInZaAcross(6, weft_fiber_suspend); },
                    nullptr, nullptr, &fiber);
  KeepInZaAcross(7, [&] { weft_fiber_resume(fiber); });
  KeepInZaAcross(8, [&] { weft_fiber_resume(fiber); });
  ABI_CHECK(weft_fiber_get_state(fiber) == WEFT_FIBER_DONE);
  weft_fiber_destroy(fiber);
}

}  // namespace
}  // namespace weft::abi
