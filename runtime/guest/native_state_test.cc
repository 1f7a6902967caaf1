// Save states of native execution, and contexts that the guest has wiped.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/guest/state_testing.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

// As an emulator does it, unseen by a sanitizer that guards the frames there.
__attribute__((no_sanitize("address"))) void Wipe(std::span<std::byte> memory,
                                                  int fill) {
  for (volatile std::byte& byte : memory) byte = static_cast<std::byte>(fill);
}

TEST(WipedContext, IsInvalidToRunAndSwitchUntilInitialized) {
  for (const int fill : {0, 0xcc}) {
    for (const bool started : {false, true}) {
      TestFiber fiber([] { CallOnHostStack([] { Suspend(); }); });
      if (started) fiber.Run();
      Wipe(fiber.context(), fill);
      EXPECT_EQ(fiber.Run(), SCE_FIBER_ERROR_INVALID);
      TestFiber other(
          [&] { ExitFiber(sceFiberSwitch(fiber.get(), 0, nullptr)); });
      EXPECT_EQ(other.Run(), SCE_FIBER_ERROR_INVALID);
      EXPECT_EQ(fiber.Initialize(), SCE_OK);
      EXPECT_EQ(fiber.Run(), SCE_OK);
    }
  }
}

TEST(WipedContext, IsInvalidIfOnlyItsFramesAreGone) {
  TestFiber fiber([] { SuspendForever(0, 0); });
  fiber.Run();
  Wipe(fiber.context().subspan(64), 0);
  EXPECT_EQ(fiber.Run(), SCE_FIBER_ERROR_INVALID);
}

TEST(WipedContext, IsInvalidOnceAnotherFiberHasRunOnIt) {
  TestFiber fiber([] { SuspendForever(0, 0); });
  fiber.Run();
  ASSERT_EQ(_sceFiberInitializeImpl(FakeAddress(0), "next", SuspendForever, 0,
                                    fiber.context().data(),
                                    fiber.context().size(), nullptr, 0),
            SCE_OK);
  EXPECT_EQ(sceFiberRun(FakeAddress(0), 0, nullptr), SCE_OK);
  EXPECT_EQ(fiber.Run(), SCE_FIBER_ERROR_INVALID);
  EXPECT_EQ(sceFiberFinalize(FakeAddress(0)), SCE_OK);
}

std::error_code SaveError() {
  std::error_code error;
  const std::vector<std::byte> state = SaveState(error);
  EXPECT_EQ(state.empty(), static_cast<bool>(error));
  return error;
}

std::error_code LoadError(std::span<const std::byte> state) {
  std::error_code error;
  LoadState(state, error);
  return error;
}

void Count() {
  for (std::uint64_t sum = 0, step = 0;; sum += step) {
    sceFiberReturnToThread(sum, &step);
  }
}

std::uint64_t Add(TestFiber& counter, std::uint64_t step) {
  std::uint64_t sum = 0;
  EXPECT_EQ(sceFiberRun(counter.get(), step, &sum), SCE_OK);
  return sum;
}

TEST(NativeState, ContinuesExactlyWithItsMemory) {
  TestFiber counter(Count, kRoomyContext, "counter");
  TestFiber exited([] { ExitFiber(); });
  Add(counter, 0);
  Add(counter, 5);
  exited.Run();
  if (SaveError() == StateError::kHostState) {
    GTEST_SKIP() << "a sanitizer's view of a suspended fiber cannot be saved";
  }
  const std::vector<std::byte> state = SaveState();
  const std::vector memory(counter.context().begin(), counter.context().end());
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(Add(counter, 10), 15U);
    sceFiberRename(counter.get(), "changed");
    sceFiberFinalize(counter.get());
    exited.Initialize();
    sceFiberStartContextSizeCheck(0);
    TestFiber later([] { CallOnHostStack([] { Suspend(); }); });
    later.Run();

    LoadState(state);
    std::ranges::copy(memory, counter.context().begin());
    EXPECT_EQ(SaveState(), state);
    EXPECT_STREQ(counter.Listed()->name, "counter");
    EXPECT_EQ(exited.Run(), SCE_FIBER_ERROR_STATE);
    EXPECT_FALSE(later.Listed());
    EXPECT_EQ(sceFiberStopContextSizeCheck(), SCE_FIBER_ERROR_STATE);
  }
}

TEST(NativeState, IsRefusedWhileAFiberRuns) {
  const std::vector<std::byte> state = SaveState();
  TestFiber fiber([&] {
    EXPECT_EQ(SaveError(), StateError::kInUse);
    EXPECT_EQ(LoadError(state), StateError::kInUse);
    Suspend(1);
  });
  EXPECT_EQ(Add(fiber, 0), 1U);
}

TEST(NativeState, IsRefusedForFramesThatAreNotTheGuests) {
  TestFiber in_host_call([] { CallOnHostStack([] { Suspend(); }); });
  in_host_call.Run();
  EXPECT_EQ(SaveError(), StateError::kInHostCall);
  EXPECT_EQ(SaveError(), std::errc::device_or_resource_busy);
#ifdef __cpp_exceptions
  EXPECT_THROW(SaveState(), std::system_error);
  in_host_call.Initialize();
  TestFiber in_catch([] {
    try {
      throw 1;
    } catch (int) {
      Suspend();
    }
    ExitFiber();
  });
  in_catch.Run();
  EXPECT_EQ(SaveError(), StateError::kHostState);
  in_catch.Run();
  EXPECT_FALSE(SaveError());
#endif
}

TEST(NativeState, FromElsewhereChangesNothing) {
  TestFiber fiber(Count);
  const std::vector<std::byte> state = SaveState();
  constexpr std::size_t kProcessWord = 3;
  EXPECT_EQ(LoadError(WithWord(state, kProcessWord, 1)),
            StateError::kOtherProcess);
  EXPECT_EQ(LoadError(SampleState()), StateError::kOtherKind);
  EXPECT_EQ(LoadError(std::span(state).first(state.size() - 1)),
            StateError::kTruncated);
  EXPECT_EQ(SaveState(), state);
}

}  // namespace
}  // namespace weft::guest
