// Guest fibers are System V code, but the system still consults the TEB.

#include <windows.h>

#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <thread>

#include "conformance/targets/teb.h"
#include "gtest/gtest.h"
#include "runtime/base/unwinder.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft {
namespace {

alignas(16) std::byte context[256 << 10];
SceFiber fiber;

void WEFT_SCE_ABI Entry(std::uint64_t body, std::uint64_t /*value*/) {
  for (;;) {
    reinterpret_cast<void (*)()>(body)();
    sceFiberReturnToThread(0, nullptr);
  }
}

void Start(void (*body)(), bool with_context) {
  ASSERT_EQ(_sceFiberInitializeImpl(
                &fiber, "guest", Entry, reinterpret_cast<std::uint64_t>(body),
                with_context ? context : nullptr,
                with_context ? sizeof context : 0, nullptr, 0),
            SCE_OK);
  EXPECT_EQ(sceFiberRun(&fiber, 0, nullptr), SCE_OK);
}

void ThrowDeep() {
  EXPECT_THROW(Descend(3, [] { throw 1; }), int);
}

TEST(GuestTeb, IsTheContextsWhileItRunsAndThenTheHostsAgain) {
  Descend(1, [] {});  // So that StackLimit has no cause to move.
  const Bounds own = Bounds::Current();
  Start(
      [] {
        ThrowDeep();
        guest::CallOnHostStack(ThrowDeep);
        EXPECT_EQ(Bounds::Current().limit, context);
        EXPECT_EQ(Bounds::Current().base, context + sizeof context);
      },
      true);
  EXPECT_EQ(Bounds::Current(), own);
  EXPECT_EQ(sceFiberRun(&fiber, 0, nullptr), SCE_OK);  // Resumes, this time.
  EXPECT_EQ(Bounds::Current(), own);
}

// Wine commits the whole of a thread's stack. This gives it a guard page and a
// limit near the top, from where it then grows as on Windows.
void MakeTheStackGrowByTouch() {
  constexpr std::uintptr_t kPage = 4096;
  const auto here =
      reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  auto* limit = reinterpret_cast<char*>((here / kPage - 8) * kPage);
  auto* end = reinterpret_cast<char*>(Bounds::Current().deallocation);
  ASSERT_TRUE(VirtualFree(end, limit - end, MEM_DECOMMIT));
  ASSERT_TRUE(VirtualAlloc(limit - kPage, kPage, MEM_COMMIT,
                           PAGE_READWRITE | PAGE_GUARD));
  Tib()->StackLimit = limit;
}

void* deepest_limit;

void Grow() {
  const void* before = Bounds::Current().limit;
  ThrowDeep();
  deepest_limit = Bounds::Current().limit;
  EXPECT_LT(deepest_limit, before);
}

void ExpectTheThreadKeepsTheGrowthOf(void (*body)()) {
  std::thread([body] {
    MakeTheStackGrowByTouch();
    Start(body, false);
    EXPECT_EQ(Bounds::Current().limit, deepest_limit);
  }).join();
}

TEST(GuestTeb, AContextlessFiberGrowsTheThreadsStack) {
  ExpectTheThreadKeepsTheGrowthOf(Grow);
}

TEST(GuestTeb, ACallbackGrowsItToo) {
  ExpectTheThreadKeepsTheGrowthOf([] {
    guest::CallOnHostStack([] { guest::CallOnGuestStack(Grow); });
    EXPECT_EQ(Bounds::Current().limit, deepest_limit);
  });
}

TEST(GuestTeb, ACallAfterExitGrowsItToo) {
  ExpectTheThreadKeepsTheGrowthOf(
      [] { guest::ExitFiberAndCall([](void*) { Grow(); }, nullptr); });
}

std::jmp_buf past_run;
void* above_run;  // A return address.
bool is_reachable;

void WalkAndJump(void* /*argument*/) {
  internal::WalkStack([](const internal::CallFrame& frame) {
    is_reachable |= reinterpret_cast<void*>(frame.pc()) == above_run;
    return !is_reachable;
  });
  std::longjmp(past_run, 1);
}

__attribute__((noinline)) void RunAndExit() {
  above_run = __builtin_return_address(0);
  Start([] { guest::ExitFiberAndCall(WalkAndJump, nullptr); }, true);
  FAIL() << "Run returned";
}

// On Windows longjmp unwinds, and so must find its way past Run. Wine's gets
// there even when it loses the way, hence the walk.
TEST(GuestSeh, ACallAfterExitMayLongjmp) {
  // A thread's first Run keeps a frame, to which GCC gives no unwind data.
  Start([] {}, true);
  const void* const base = Bounds::Current().base;
  if (setjmp(past_run) == 0) RunAndExit();
#ifdef _WIN64  // Win32 follows its chain of handlers instead.
  EXPECT_TRUE(is_reachable);
#endif
  EXPECT_EQ(Bounds::Current().base, base);
  ThrowDeep();
}

}  // namespace
}  // namespace weft
