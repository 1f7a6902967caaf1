// Every call fits the least context, the first time too, when the dynamic
// linker could have a symbol to bind. So no test may come before the one here.

#include <cstdint>
#include <new>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/guest/testing.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

#ifdef _MSC_VER
constexpr std::uint64_t kSize = 1024;  // A smaller context is refused.
#else
constexpr std::uint64_t kSize = SCE_FIBER_CONTEXT_MINIMUM_SIZE;
#endif
#ifdef _WIN64
// The calls of weft/guest.h have the host's convention, and save ten vectors.
constexpr std::uint64_t kSizeForHostCalls = 2 * kSize;
#else
// They take more where an ABI preserves floating-point registers.
constexpr std::uint64_t kSizeForHostCalls =
    arch::kBytesBelowFrame == 0 ? kSize : 1024;
#endif

// Not locals, so that nearly all of a context is left to Weft.
SceFiber fiber, peer, bare;
SceFiber* self;
SceFiberOptParam options;
SceFiberInfo info;
std::uint64_t word;
std::byte* peer_context;
int failed_line;
int rounds;
std::vector<FiberInfo> lists[4];

// GoogleTest would not fit.
#define REQUIRE(condition) failed_line = (condition) ? failed_line : __LINE__

void WEFT_SCE_ABI SwitchBack(std::uint64_t, std::uint64_t) {
  for (;;) sceFiberSwitch(&fiber, 0, nullptr);
}

void HostFunction(void*) { UseStack(64 << 10); }

void WEFT_SCE_ABI CallEverything(std::uint64_t size, std::uint64_t) {
  REQUIRE(sceFiberOptParamInitialize(&options) == SCE_OK);
  REQUIRE(sceFiberStartContextSizeCheck(0) == SCE_OK);
  REQUIRE(_sceFiberInitializeImpl(&peer, "peer", SwitchBack, 0, nullptr, 0,
                                  &options, 0) == SCE_OK);
  REQUIRE(_sceFiberInitializeWithInternalOptionImpl(&bare, "bare", SwitchBack,
                                                    0, nullptr, 0, nullptr, 0,
                                                    0) == SCE_OK);
  REQUIRE(sceFiberStopContextSizeCheck() == SCE_OK);
  // Enough to make the table of records grow, through each of the two exports.
  for (word = 8; word < 80'000; word += 8) {
    REQUIRE(_sceFiberInitializeImpl(reinterpret_cast<SceFiber*>(word), "more",
                                    SwitchBack, 0, nullptr, 0, nullptr,
                                    0) == SCE_OK);
  }
  for (; word < 160'000; word += 8) {
    REQUIRE(_sceFiberInitializeWithInternalOptionImpl(
                reinterpret_cast<SceFiber*>(word), "more", SwitchBack, 0,
                nullptr, 0, nullptr, 0, 0) == SCE_OK);
  }
  REQUIRE(sceFiberSwitch(&bare, 0, nullptr) == SCE_OK);
  REQUIRE(_sceFiberAttachContextAndSwitch(&peer, peer_context, kSize, 0,
                                          nullptr) == SCE_OK);
  REQUIRE(sceFiberSwitch(&peer, 0, nullptr) == SCE_OK);
  REQUIRE(sceFiberSwitch(nullptr, 0, nullptr) == SCE_FIBER_ERROR_NULL);
  REQUIRE(sceFiberRun(&peer, 0, nullptr) == SCE_FIBER_ERROR_PERMISSION);
  REQUIRE(_sceFiberAttachContextAndRun(&peer, nullptr, 0, 0, nullptr) ==
          SCE_FIBER_ERROR_PERMISSION);
  REQUIRE(sceFiberGetSelf(&self) == SCE_OK);
  REQUIRE(_sceFiberGetThreadFramePointerAddress(&word) == SCE_OK);
  REQUIRE(sceFiberGetThreadFramePointerAddress(&word) == SCE_OK);
  REQUIRE(sceFiberRename(&peer, "renamed") == SCE_OK);
  REQUIRE(sceFiberGetInfo(&peer, &info) == SCE_OK);
  REQUIRE(sceFiberFinalize(&peer) == SCE_OK);
  REQUIRE(sceFiberReturnToThread(0, nullptr) == SCE_OK);

  if (size < kSizeForHostCalls) return;
  REQUIRE(TryCallOnHostStack(HostFunction, nullptr) == SCE_OK);
  // Built in place and left there, since freeing it is the caller's own call.
  REQUIRE(!(::new (&lists[rounds]) std::vector(ListFibers()))->empty());
  RunningStack();
  SetThreadData(ThreadData());
  if (++rounds % 2 == 0) ExitFiber(1);
}

void RunOneLife(std::uint64_t size) {
  FencedContext context(size), other_context(kSize);
  peer_context = other_context.memory().data();
  info.size = sizeof info;
  ASSERT_EQ(_sceFiberInitializeImpl(&fiber, "small", CallEverything, size,
                                    context.memory().data(), size, nullptr, 0),
            SCE_OK);
  EXPECT_EQ(sceFiberRun(&fiber, 0, nullptr), SCE_OK);
  EXPECT_EQ(sceFiberRun(&fiber, 0, nullptr), 1);
  EXPECT_EQ(failed_line, 0);
  EXPECT_TRUE(context.FenceIsIntact());
  EXPECT_TRUE(other_context.FenceIsIntact());
  EXPECT_EQ(*reinterpret_cast<std::uint64_t*>(context.memory().data()),
            0x7149f2ca7149f2caU);
}

TEST(SmallContext, HoldsEveryCall) {
  if (arch::kPrimedBytes > kSize) {
    GTEST_SKIP() << "this back end's frames exceed 512 bytes";
  }
  SetEntryReturnedHandler([](const FiberInfo&) { ExitFiber(1); });
  for (const auto size : {kSize, kSizeForHostCalls}) RunOneLife(size);
  SetSwitchObserver([](SceFiber*, SceFiber*) { UseStack(64 << 10); });
  for (const auto size : {kSize, kSizeForHostCalls}) RunOneLife(size);
}

}  // namespace
}  // namespace weft::guest
