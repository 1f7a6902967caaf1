// A guest may take a signal, or be stopped by another thread, at any
// instruction. Here that happens at every one.

#include "runtime/guest/stepping.h"

#include <semaphore.h>
#include <signal.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>
#include <thread>

#include "gtest/gtest.h"
#include "runtime/guest/alternate_stack.h"
#include "runtime/guest/record_table.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

// A handler must not allocate, as a failed expectation does.
std::atomic<int> failed_line;
#define REQUIRE(condition) failed_line = (condition) ? +failed_line : __LINE__

// Touches a stack far below its top, which only a host stack survives.
void UseHostStack() {
  const std::span<std::byte> stack = RunningStack();
  REQUIRE(Contains(stack, StackPosition()));
  REQUIRE(stack.size() >= kDefaultHostStackSize);
}

// A fiber that makes every kind of transfer and host call, and what a handler
// that interrupts it must find.
class Tour {
 public:
  Tour()
      : first_([this] { Lead(); }),
        second_([this] { Follow(); }),
        bare_([this] { Visit(); }, 0) {}

  void Run() {
    for (int lap = 0; lap < 2; ++lap) {
      REQUIRE(first_.Run() == SCE_OK);
      REQUIRE(bare_.Run() == SCE_OK);
    }
    REQUIRE(laps_ == 2);
  }

  void Check() {
    SceFiber* self = nullptr;
    const bool on_fiber = sceFiberGetSelf(&self) == SCE_OK;
    REQUIRE(on_fiber || !between_fibers_);
    REQUIRE(!on_fiber || self == first_.get() || self == second_.get() ||
            self == bare_.get());
    std::uint64_t frame = 0;
    REQUIRE((sceFiberGetThreadFramePointerAddress(&frame) == SCE_OK) ==
            on_fiber);
    SceFiberInfo info = {};
    info.size = sizeof info;
    REQUIRE(sceFiberGetInfo(first_.get(), &info) == SCE_OK);
    REQUIRE(info.addrContext == first_.context().data());
    const std::span<std::byte> stack = RunningStack();
    REQUIRE(stack.empty() || Contains(stack, StackPosition()));
    CallOnHostStack([&] {
      REQUIRE(!Contains(first_.context(), StackPosition()));
      REQUIRE(!Contains(second_.context(), StackPosition()));
      if (on_fiber) UseHostStack();
      UseStack(4 << 10);
      CallOnGuestStack([] { UseStack(1 << 10); });
    });
  }

 private:
  void Lead() {
    for (;; Suspend()) {
      between_fibers_ = true;
      REQUIRE(sceFiberSwitch(second_.get(), 0, nullptr) == SCE_OK);
      REQUIRE(sceFiberSwitch(bare_.get(), 0, nullptr) == SCE_OK);
      REQUIRE(sceFiberRename(second_.get(), "renamed") == SCE_OK);
      const volatile int kept = 7;
      REQUIRE(CallOnHostStack([&] {
                return CallOnGuestStack(
                    [&] { return CallOnHostStack([&] { return +kept; }); });
              }) == 7);
      between_fibers_ = false;
      ++laps_;
    }
  }

  void Follow() {
    for (;;) {
      CallOnHostStack([&] { sceFiberSwitch(first_.get(), 0, nullptr); });
    }
  }

  void Visit() {
    CallOnHostStack([] { CallOnGuestStack([] {}); });
    if (between_fibers_) sceFiberSwitch(first_.get(), 0, nullptr);
    Suspend();
  }

  TestFiber first_, second_, bare_;
  volatile bool between_fibers_ = false;
  int laps_ = 0;
};

void StepThroughATour(int handler_flags) {
  AlternateStack alternate;
  Tour warm_up;  // A thread's first calls ask the C library about it.
  warm_up.Run();
  Tour tour;
  Stepper stepper(handler_flags, [&] { tour.Check(); });
  stepper.Start();
  tour.Run();
  stepper.Stop();
  EXPECT_EQ(failed_line.exchange(0), 0);
  EXPECT_GT(stepper.steps(), 2000U);
  EXPECT_TRUE(alternate.IsInstalled());
}

TEST(Stepping, AHandlerOnTheInterruptedStackMayCallIn) { StepThroughATour(0); }

TEST(Stepping, AHandlerOnAnAlternateStackMayCallIn) {
  StepThroughATour(SA_ONSTACK);
}

TEST(Stepping, AHandlerSeesTheFiberWhileAnObserverRuns) {
  SetSwitchObserver([](SceFiber*, SceFiber*) {
    SceFiber* self = nullptr;
    REQUIRE(sceFiberGetSelf(&self) == SCE_FIBER_ERROR_PERMISSION);
  });
  StepThroughATour(SA_ONSTACK);
  SetSwitchObserver(nullptr);
}

std::int32_t InitializeAs(SceFiber* fiber, char letter) {
  char name[32] = {};
  std::memset(name, letter, sizeof name - 1);
  return _sceFiberInitializeImpl(fiber, name, SuspendForever, letter, nullptr,
                                 0, nullptr, 0);
}

// The letter of a fiber whose name is whole, or 0.
char LetterOf(SceFiber* fiber, std::uint64_t* argument = nullptr) {
  SceFiberInfo info = {};
  info.size = sizeof info;
  if (sceFiberGetInfo(fiber, &info) != SCE_OK) return 0;
  if (argument) *argument = info.argOnInitialize;
  const std::string_view name = info.name;
  return name.size() == 31 && name.find_first_not_of(name[0]) == name.npos
             ? name[0]
             : 0;
}

TEST(Stepping, GetInfoSeesAFiberBeforeOrAfterInitializeAndNeverBetween) {
  SceFiber* const fiber = FakeAddress(0);
  InitializeAs(fiber, 'a');
  sceFiberRename(fiber, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa");
  int seen[2] = {};
  Stepper stepper(0, [&] {
    std::uint64_t argument = 0;
    const char letter = LetterOf(fiber, &argument);
    REQUIRE(letter != 0 && argument == static_cast<std::uint64_t>(letter));
    ++seen[letter == 'b'];
  });
  stepper.Start();
  InitializeAs(fiber, 'b');
  stepper.Stop();
  EXPECT_EQ(failed_line.exchange(0), 0);
  EXPECT_GT(seen[0], 10);
  EXPECT_GT(seen[1], 0);
}

// Runs `victim` on a thread that is stopped at every `stride`th instruction,
// while this thread calls `meanwhile`. A lock would hang it.
void WhileStopped(std::size_t stride, const std::function<void()>& victim,
                  const std::function<void()>& meanwhile) {
  sem_t stopped, resumed;
  sem_init(&stopped, 0, 0);
  sem_init(&resumed, 0, 0);
  std::size_t count = 0;
  Stepper stepper(0, [&] {
    if (++count % stride != 0) return;
    sem_post(&stopped);
    sem_wait(&resumed);
  });
  std::atomic<bool> done = false;
  std::thread thread([&] {
    stepper.Start();
    victim();
    stepper.Stop();
    done = true;
    sem_post(&stopped);
  });
  int stops = 0;
  for (sem_wait(&stopped); !done; sem_wait(&stopped), ++stops) {
    meanwhile();
    sem_post(&resumed);
  }
  thread.join();
  EXPECT_EQ(failed_line.exchange(0), 0);
  EXPECT_GT(stops, 50);
}

TEST(Stepping, NoExportWaitsForAThreadThatIsStoppedInAnother) {
  SceFiber* const shared = FakeAddress(1);
  InitializeAs(shared, 'a');
  TestFiber theirs([] { CallOnHostStack([] { Suspend(); }); });
  TestFiber ours([] { CallOnHostStack([] { Suspend(); }); });
  WhileStopped(
      1,
      [&] {
        REQUIRE(theirs.Run() == SCE_OK);
        REQUIRE(sceFiberFinalize(theirs.get()) == SCE_OK);
        REQUIRE(InitializeAs(FakeAddress(2), 'c') == SCE_OK);
        REQUIRE(InitializeAs(shared, 'b') == SCE_OK);
        REQUIRE(sceFiberRename(shared, "ccccccccccccccccccccccccccccccc") ==
                SCE_OK);
      },
      [&] {
        REQUIRE(LetterOf(shared) != 0);
        REQUIRE(sceFiberRename(shared, "ddddddddddddddddddddddddddddddd") ==
                SCE_OK);
        REQUIRE(LetterOf(shared) == 'd');
        REQUIRE(ours.Initialize() == SCE_OK && ours.Run() == SCE_OK);
        REQUIRE(sceFiberFinalize(ours.get()) == SCE_OK);
      });
}

// The victim's inserts double the table, while this thread's go in between.
TEST(Stepping, ATableIsWholeWhereverItsGrowthStops) {
  using internal::RecordTable;
  static constinit RecordTable table(internal::kDetailsType<internal::Details>);
  std::uint64_t ours = 0;
  const auto insert = [](std::uint64_t address) {
    REQUIRE(table.Insert(8 * address, {}).record != nullptr);
  };
  // Until the next insert finds the pool empty and the first table full.
  while (table.capacity() < 600 || ours < table.capacity()) insert(++ours);
  WhileStopped(
      97, [&] { insert(1 << 30); },
      [&] {
        insert(++ours);
        for (std::uint64_t i = 1; i <= ours; ++i) REQUIRE(table.Find(8 * i));
        REQUIRE(!table.Insert(8, {}).record);
      });
  EXPECT_NE(table.Find(std::uint64_t{8} << 30), nullptr);
}

}  // namespace
}  // namespace weft::guest
