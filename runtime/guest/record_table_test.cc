// The table of records, and what of the exports the conformance scripts cannot
// reach.

#include "runtime/guest/record_table.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "gtest/gtest.h"
#include "runtime/guest/record.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

using internal::Claim;
using internal::IsSuspended;
using internal::Record;
using internal::Resume;

void Churn(std::size_t first, std::size_t count) {
  for (std::size_t i = first; i < first + count; ++i) {
    ASSERT_EQ(InitializeContextless(FakeAddress(i)), SCE_OK);
    ASSERT_EQ(sceFiberFinalize(FakeAddress(i)), SCE_OK);
  }
}

TEST(RecordTable, FindsEveryFiberAsItGrows) {
  constexpr std::size_t kCount = 10'000;
  for (std::size_t i = 0; i < kCount; ++i) {
    ASSERT_EQ(InitializeContextless(FakeAddress(i)), SCE_OK);
  }
  EXPECT_EQ(ListFibers().size(), kCount);
  for (std::size_t i = 0; i < kCount; ++i) {
    ASSERT_EQ(sceFiberFinalize(FakeAddress(i)), SCE_OK);
  }
  EXPECT_TRUE(ListFibers().empty());
}

TEST(RecordTable, RemembersTheLatestFinalizedAddresses) {
  constexpr std::size_t kFirst = 100'000;
  Churn(kFirst, 4096);
  // Finalizing one address many times pushes no other out.
  for (int i = 0; i < 5000; ++i) Churn(kFirst + 1, 1);
  // Nor do new fibers, though they use up every older record.
  constexpr std::size_t kLive = 20'000;
  for (std::size_t i = 0; i < kLive; ++i) InitializeContextless(FakeAddress(i));
  for (std::size_t i = kFirst; i < kFirst + 4096; ++i) {
    ASSERT_EQ(sceFiberRun(FakeAddress(i), 0, nullptr), SCE_FIBER_ERROR_STATE);
  }
  for (std::size_t i = 0; i < kLive; ++i) sceFiberFinalize(FakeAddress(i));

  Churn(2 * kFirst, 2 * kLive);
  EXPECT_EQ(sceFiberRun(FakeAddress(kFirst), 0, nullptr),
            SCE_FIBER_ERROR_INVALID);
}

// A claim calls its predicate after reading the record and before its atomic
// step. Here that is when the record passes to another fiber.
Record contested;
constexpr auto kSameFrame = static_cast<Resume>(0x1000);

bool ReuseMeanwhile(Resume resume) {
  EXPECT_EQ(Claim<IsSuspended>(contested, 1), kSameFrame);
  contested.address = 2;
  Publish(contested, kSameFrame);
  return IsSuspended(resume);
}

bool ResumeMeanwhile(Resume resume) {
  EXPECT_EQ(Claim<IsSuspended>(contested, 2), kSameFrame);
  return IsSuspended(resume);
}

TEST(Claim, FailsOnARecordThatChangedHands) {
  contested.address = 1;
  Publish(contested, kSameFrame);
  EXPECT_EQ(Claim<ReuseMeanwhile>(contested, 1), Resume::kRunning);
  EXPECT_EQ(Claim<IsSuspended>(contested, 1), Resume::kRunning);
  EXPECT_EQ(StateOf(contested), kSameFrame);
  EXPECT_EQ(Claim<ResumeMeanwhile>(contested, 2), Resume::kRunning);
}

TEST(Exports, RefuseAContextThatWrapsAround) {
  FencedContext context(512);
  EXPECT_EQ(_sceFiberInitializeImpl(FakeAddress(0), "huge", SuspendForever, 0,
                                    context.memory().data(), ~std::uint64_t{15},
                                    nullptr, 0),
            SCE_FIBER_ERROR_RANGE);
}

TEST(Exports, AreAllInTheTable) {
  std::map<std::string, WeftSceExport> by_nid;
  for (auto* row = weft_sce_fiber_exports(); row->name; ++row) {
    by_nid[row->nid] = *row;
  }
  EXPECT_EQ(by_nid.size(), std::size_t{WEFT_SCE_FIBER_EXPORT_COUNT});
  EXPECT_STREQ(by_nid["a0LLrZWac0M"].name, "sceFiberRun");
  EXPECT_EQ(by_nid["a0LLrZWac0M"].address,
            reinterpret_cast<void*>(sceFiberRun));
}

TEST(ListFibers, ShowsEachState) {
  TestFiber fiber(
      [&] {
        EXPECT_EQ(fiber.Listed()->state, State::kRunning);
        Suspend();
        ExitFiber();
      },
      kRoomyContext, "listed");
  EXPECT_EQ(fiber.Listed()->state, State::kFresh);
  EXPECT_EQ(fiber.Listed()->frame, nullptr);
  fiber.Run();
  const FiberInfo info = fiber.Listed().value();
  EXPECT_EQ(info.state, State::kSuspended);
  EXPECT_STREQ(info.name, "listed");
  EXPECT_EQ(info.context.data(), fiber.context().data());
  EXPECT_TRUE(Contains(fiber.context(), info.frame));
  fiber.Run();
  EXPECT_EQ(fiber.Listed()->state, State::kExited);
  EXPECT_EQ(sceFiberFinalize(fiber.get()), SCE_OK);
  EXPECT_FALSE(fiber.Listed());
}

}  // namespace
}  // namespace weft::guest
