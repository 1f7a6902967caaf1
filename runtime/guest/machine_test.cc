// What of a Machine the conformance scripts cannot reach: a host's mistakes,
// missing memory, and saved states as bytes.

#include <cstddef>
#include <cstdint>
#include <random>
#include <span>
#include <system_error>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/guest/machine_testing.h"
#include "runtime/guest/state_testing.h"
#include "weft/guest_machine.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

constexpr std::uint64_t kFiber = kBase + 0x100;
constexpr std::uint64_t kContext = kBase + 0x4000;
constexpr std::uint64_t kOut = kBase + 0x900;
constexpr std::uint64_t kUnmapped = 0x5000;

class MachineTest : public testing::Test {
 protected:
  std::error_code LoadError(std::span<const std::byte> state) {
    std::error_code error;
    machine_.LoadState(state, error);
    return error;
  }

  FlatMemory memory_;
  Machine machine_{memory_, kEntryReturn};
  TestCpu cpu_ = NewCpu(machine_, memory_);
};

TEST_F(MachineTest, FindsExportsInTheOrderOfTheNativeTable) {
  int index = 0;
  for (auto* row = weft_sce_fiber_exports(); row->name; ++row, ++index) {
    EXPECT_EQ(Machine::FindExport(row->name), index);
    EXPECT_EQ(Machine::FindExport(row->nid), index);
  }
  EXPECT_EQ(Machine::FindExport("sceFiberGetThreadFramePointerAddress"),
            index - 1);
  EXPECT_EQ(Machine::FindExport("sceFiberRunn"), -1);
  for (const int bad : {-1, index}) {
    EXPECT_EQ(machine_.Call(0, bad, cpu_.registers).outcome, WEFT_SCE_BAD_CALL);
  }
  EXPECT_EQ(machine_.Call(UINT64_MAX, 0, cpu_.registers).outcome,
            WEFT_SCE_BAD_CALL);
}

TEST_F(MachineTest, SharesNothingWithAnother) {
  Machine other(memory_, kEntryReturn);
  ASSERT_EQ(cpu_.Initialize(kFiber, 0, 0), SCE_OK);
  EXPECT_EQ(NewCpu(other, memory_).Call("sceFiberRun", {kFiber}),
            SCE_FIBER_ERROR_INVALID);
}

TEST_F(MachineTest, MissingMemoryIsNamedAndChangesNothing) {
  cpu_.Initialize(kFiber, kContext, 0x1000);
  cpu_.Call("sceFiberRun", {kFiber});
  cpu_.Call("sceFiberReturnToThread", {0, kUnmapped});
  cpu_.Initialize(kFiber + 8, 0, 0);
  const std::vector<std::byte> before = machine_.SaveState();
  for (const CallResult result : {
           cpu_.Try("sceFiberRun", {kFiber}),
           cpu_.Try("_sceFiberAttachContextAndRun",
                    {kFiber + 8, kUnmapped, 0x1000}),
           cpu_.Try("_sceFiberInitializeImpl", {kFiber, kUnmapped, kEntry}),
           cpu_.Try("_sceFiberInitializeImpl",
                    {kFiber, kBase, kEntry, 0, kUnmapped, 0x1000}),
           cpu_.Try("sceFiberRename", {kFiber, kUnmapped}),
           cpu_.Try("sceFiberGetInfo", {kFiber, kUnmapped}),
           cpu_.Try("sceFiberOptParamInitialize", {kUnmapped}),
       }) {
    EXPECT_EQ(result.outcome, WEFT_SCE_BAD_ADDRESS);
    EXPECT_EQ(result.address, kUnmapped);
  }
  EXPECT_EQ(machine_.SaveState(), before);
  EXPECT_EQ(machine_.RunningFiber(0), 0U);
}

TEST_F(MachineTest, AProtectedPageOfAContextIsNamedAndChangesNothing) {
  constexpr std::uint64_t kOther = kBase + 0x8000;
  // The entry frame lies on two pages.
  constexpr std::uint64_t kSize = 0x3010;
  for (const bool watched : {false, true}) {
    if (watched) cpu_.Call("sceFiberStartContextSizeCheck", {});
    cpu_.Initialize(kFiber, kContext, 0x1000);
    cpu_.Call("sceFiberRun", {kFiber});
    cpu_.Call("sceFiberReturnToThread", {});
    cpu_.Initialize(kFiber + 8, 0, 0);
    const std::vector<std::byte> before = machine_.SaveState();
    for (std::uint64_t page = kOther; page < kOther + kSize; page += 0x1000) {
      if (!watched && page == kOther + 0x1000) continue;  // Never written.
      memory_.Protect(page);
      for (const CallResult result : {
               cpu_.Try("_sceFiberAttachContextAndRun",
                        {kFiber + 8, kOther, kSize}),
               cpu_.Try("_sceFiberInitializeImpl",
                        {kFiber, kBase, kEntry, 0, kOther, kSize}),
               cpu_.Try("_sceFiberInitializeImpl",
                        {kFiber + 16, kBase, kEntry, 0, kOther, kSize}),
           }) {
        EXPECT_EQ(result.outcome, WEFT_SCE_BAD_ADDRESS);
        EXPECT_EQ(result.address / 0x1000, page / 0x1000);
      }
      ASSERT_EQ(machine_.SaveState(), before);
    }
  }
  memory_.Protect(0);
  EXPECT_EQ(
      cpu_.Call("_sceFiberAttachContextAndRun", {kFiber + 8, kOther, kSize}),
      SCE_OK);
}

TEST_F(MachineTest, AnAccessAcrossPagesNamesThePageThatFails) {
  memory_.Protect(kContext);
  EXPECT_EQ(cpu_.Try("sceFiberOptParamInitialize", {kContext - 8}).address,
            kContext);
}

TEST_F(MachineTest, ASuspendedFiberLastsUntilAnotherRunsOnItsContext) {
  cpu_.Initialize(kFiber, kContext, 0x1000);
  cpu_.Call("sceFiberRun", {kFiber});
  cpu_.Call("sceFiberReturnToThread", {});
  cpu_.Initialize(kFiber + 8, kContext, 0x1000);
  ASSERT_EQ(cpu_.Call("sceFiberRun", {kFiber}), SCE_OK);
  cpu_.Call("sceFiberSwitch", {kFiber + 8});
  EXPECT_EQ(cpu_.Call("sceFiberSwitch", {kFiber}), SCE_FIBER_ERROR_INVALID);
}

TEST_F(MachineTest, LoadingKeepsTheOrderOfFinalizing) {
  const auto finalize_down_to = [&](std::uint64_t last, std::uint64_t count) {
    while (count-- > 0) {
      cpu_.Initialize(last + 8 * count, 0, 0);
      cpu_.Call("sceFiberFinalize", {last + 8 * count});
    }
  };
  finalize_down_to(kFiber, 9000);
  const std::vector<std::byte> saved = machine_.SaveState();
  finalize_down_to(2 * kBase, 2000);
  const std::vector<std::byte> without_loading = machine_.SaveState();
  machine_.LoadState(saved);
  finalize_down_to(2 * kBase, 2000);
  EXPECT_TRUE(machine_.SaveState() == without_loading);
  EXPECT_EQ(cpu_.Call("sceFiberRun", {kFiber}), SCE_FIBER_ERROR_STATE);
}

TEST_F(MachineTest, AFlippedBitDoesNotHideOneInTheNextWord) {
  constexpr std::size_t kArgument = 6 + 3;
  const std::vector<std::byte> sample = SampleState();
  // The entry and the argument may be anything, so only the checksum objects.
  for (std::size_t bits = 0; bits < std::size_t{64} * 64; ++bits) {
    std::vector<std::byte> state = sample;
    for (const std::size_t bit :
         {64 * (kArgument - 1) + bits / 64, 64 * kArgument + bits % 64}) {
      state[bit / 8] ^= static_cast<std::byte>(1 << bit % 8);
    }
    ASSERT_EQ(LoadError(state), StateError::kDamaged) << bits;
  }
}

TEST_F(MachineTest, AFiberThatCannotGoOnIsExitedByTheHost) {
  EXPECT_EQ(machine_.ExitFiber(0, cpu_.registers).outcome, WEFT_SCE_BAD_CALL);
  cpu_.Initialize(kFiber, kContext, 0x1000);
  cpu_.Call("sceFiberRun", {kFiber, 0, kOut}, 0x401234);
  EXPECT_EQ(memory_.Get(cpu_.registers.rsp), kEntryReturn);
  memory_.Set(kContext, 0);
  const CallResult result = cpu_.Try("sceFiberReturnToThread", {});
  EXPECT_EQ(result.outcome, WEFT_SCE_OVERFLOW);
  EXPECT_EQ(result.address, kFiber);
  EXPECT_EQ(machine_.ExitFiber(0, cpu_.registers, -5, 42).outcome,
            WEFT_SCE_CONTINUE);
  EXPECT_EQ(cpu_.registers.rip, 0x401234U);
  EXPECT_EQ(static_cast<std::int32_t>(cpu_.registers.rax), -5);
  EXPECT_EQ(memory_.Get(kOut), 42U);
  EXPECT_EQ(machine_.ListFibers().at(0).state, WEFT_SCE_FIBER_EXITED);
}

TEST_F(MachineTest, RefusesAFiberWhoseFramesWereWiped) {
  cpu_.Initialize(kFiber, kContext, 0x1000);
  cpu_.Call("sceFiberRun", {kFiber});
  cpu_.Call("sceFiberReturnToThread", {});
  for (std::uint64_t at = 0x800; at < 0x1000; at += 8) {
    memory_.Set(kContext + at, 0);
  }
  EXPECT_EQ(cpu_.Call("sceFiberRun", {kFiber}), SCE_FIBER_ERROR_INVALID);
}

TEST_F(MachineTest, ContinuesFromTheStoredSample) {
  machine_.LoadState(SampleState());
  EXPECT_EQ(machine_.SaveState(), SampleState());
  EXPECT_EQ(machine_.ListFibers().size(), 4U);
  EXPECT_EQ(machine_.RunningFiber(7), kBase + 0x200);
  // The guest's memory, as far as Weft looks at it.
  memory_.Set(kBase + 0x4000, 0x7149f2ca7149f2ca);
  memory_.Set(kBase + 0x6000, 0x7149f2ca7149f2ca);
  memory_.Set(kBase + 0x4ff0, ~kFiber);

  TestCpu cpu = NewCpu(machine_, memory_, 7);
  EXPECT_EQ(cpu.Call("sceFiberSwitch", {kBase + 0x400}), SCE_FIBER_ERROR_STATE);
  EXPECT_EQ(cpu.Call("sceFiberSwitch", {kBase + 0x500}), SCE_FIBER_ERROR_STATE);
  EXPECT_EQ(cpu.Call("sceFiberStartContextSizeCheck", {}),
            SCE_FIBER_ERROR_STATE);
  EXPECT_EQ(cpu.Call("sceFiberSwitch", {kFiber, 77}), SCE_OK);
  EXPECT_EQ(memory_.Get(kOut), 77U);
  EXPECT_EQ(cpu.registers.rip, 0x400123U);
  EXPECT_EQ(cpu.registers.r15, 6U);
  EXPECT_EQ(cpu.registers.mxcsr, 0x5f80U);
  EXPECT_EQ(cpu.registers.x87_control, 0xb7f);
  EXPECT_EQ(cpu.Call("sceFiberReturnToThread", {88}), SCE_OK);
  EXPECT_EQ(memory_.Get(kOut + 8), 88U);
  EXPECT_EQ(cpu.registers.rip, 0x400456U);
  EXPECT_EQ(cpu.registers.rsp, kBase + 0x2f00);
}

TEST_F(MachineTest, NamesWhatIsWrongWithAStateAndChangesNothing) {
  cpu_.Initialize(kFiber, 0, 0);
  const std::vector<std::byte> before = machine_.SaveState();
  const std::vector<std::byte> sample = SampleState();
  for (std::size_t size = 0; size < sample.size(); ++size) {
    ASSERT_EQ(LoadError(std::span(sample).first(size)), StateError::kTruncated);
  }
  for (std::size_t bit = 0; bit < 8 * sample.size(); ++bit) {
    std::vector<std::byte> state = sample;
    state[bit / 8] ^= static_cast<std::byte>(1 << bit % 8);
    ASSERT_EQ(LoadError(state), std::errc::invalid_argument) << bit;
  }
  EXPECT_EQ(LoadError(WithWord(sample, 0, 0)), StateError::kNotAState);
  EXPECT_EQ(LoadError(WithWord(sample, 1, 2)), StateError::kNewer);
  EXPECT_EQ(LoadError(WithWord(sample, 5, UINT64_MAX)), StateError::kTruncated);
  // An age past the greatest.
  EXPECT_EQ(LoadError(WithWord(sample, 6 + 1, 0x200100000001)),
            StateError::kDamaged);
  // One address twice, and then two fibers running on thread 7.
  EXPECT_EQ(LoadError(WithWord(sample, 6 + 22, kFiber)), StateError::kDamaged);
  EXPECT_EQ(LoadError(WithWord(WithWord(sample, 6 + 1, 2), 6 + 21, 7)),
            StateError::kDamaged);
  EXPECT_EQ(machine_.SaveState(), before);
}

TEST(StateReader, IsSoundOnMutatedStates) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 500; ++round) {
    std::vector<std::byte> state = SampleState();
    const std::size_t words = state.size() / 8;
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::uint64_t choices[] = {random() % 8, random(), UINT64_MAX,
                                       GetWord(state, random() % words)};
      const std::uint64_t word = choices[random() % 4];
      SetWord(state, random() % words, word);
    }
    FixChecksum(state);
    ASSERT_TRUE(ReaderIsSoundOn(state)) << round;
  }
}

}  // namespace
}  // namespace weft::guest
