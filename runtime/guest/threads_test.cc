// Guest fibers among threads.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <random>
#include <set>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

TEST(Migration, AHostCallContinuesWithTheNewThreadsData) {
  int here = 0, there = 0;
  TestFiber fiber([&] {
    CallOnHostStack([&] {
      EXPECT_EQ(ThreadData(), &here);
      CallOnGuestStack([] { CallOnHostStack([] { Suspend(); }); });
      EXPECT_EQ(ThreadData(), &there);
    });
    Suspend(1);
    EXPECT_EQ(CallOnHostStack(ThreadData), &here);
    Suspend(2);
  });
  std::uint64_t value = 0;
  SetThreadData(&here);
  fiber.Run();
  std::thread([&] {
    EXPECT_EQ(ThreadData(), nullptr);
    SetThreadData(&there);
    fiber.Run(&value);
  }).join();
  EXPECT_EQ(value, 1U);
  fiber.Run(&value);
  EXPECT_EQ(value, 2U);
}

TEST(ThreadEnd, PassesItsHostStacksOn) {
  std::set<void*> host_stacks;
  TestFiber fiber([&] {
    for (;;) {
      CallOnHostStack([&] { host_stacks.insert(RunningStack().data()); });
      Suspend();
    }
  });
  for (int i = 0; i < 40; ++i) {
    std::thread([&] { EXPECT_EQ(fiber.Run(), SCE_OK); }).join();
  }
  EXPECT_LE(host_stacks.size(), 8U);
}

// The context may be reused the moment that Finalize succeeds.
TEST(ExitFiber, LeavesTheContextBeforeItCanBeFinalized) {
  TestFiber fiber([] { ExitFiber(5); }, 16 << 10);
  std::atomic<int> started = 0, finalized = 0;
  constexpr int kLives = 200;
  std::thread reaper([&] {
    for (int life = 1; life <= kLives; ++life) {
      while (started < life || fiber.Listed()->state != State::kExited) {
        std::this_thread::yield();
      }
      EXPECT_EQ(sceFiberFinalize(fiber.get()), SCE_OK);
      std::ranges::fill(fiber.context(), std::byte{0xcc});
      finalized = life;
    }
  });
  for (int life = 1; life <= kLives; ++life) {
    fiber.Initialize();
    started = life;
    EXPECT_EQ(fiber.Run(), 5);
    while (finalized < life) std::this_thread::yield();
  }
  reaper.join();
}

// Threads pass numbered tokens among random fibers, while one more finalizes
// and initializes fibers at random and keeps the table changing.
class Crowd {
 public:
  static constexpr int kThreads = 8;

  explicit Crowd(std::size_t fibers) : members_(fibers) {
    for (Member& member : members_) Initialize(member);
  }
  ~Crowd() {
    for (Member& member : members_) {
      EXPECT_EQ(sceFiberFinalize(&member.fiber), SCE_OK);
    }
  }

  void Run(std::uint64_t switches) {
    std::vector<std::thread> threads;
    for (int i = 0; i < kThreads; ++i) {
      threads.emplace_back([=, this] { Work(i, switches / kThreads); });
    }
    Churn();
    for (std::thread& thread : threads) thread.join();
    EXPECT_EQ(faults_, 0);
  }

 private:
  struct Member {
    SceFiber fiber;
    std::atomic<int> occupants = 0;
    alignas(16) std::byte context[16 << 10];
  };

  struct Worker {
    Crowd& crowd;
    std::minstd_rand random;
    std::uint64_t token;
    Member* expected = nullptr;

    SceFiber* Choose() {
      expected = &crowd.members_[random() % crowd.members_.size()];
      return &expected->fiber;
    }
  };

  static Worker& ThisWorker() { return *static_cast<Worker*>(ThreadData()); }

  void Require(bool condition) {
    if (!condition) ++faults_;
  }
  // INVALID too: the record of a fiber just finalized may be reused.
  void RequireRefusal(std::int32_t status) {
    Require(status == SCE_FIBER_ERROR_STATE ||
            status == SCE_FIBER_ERROR_INVALID);
  }

  static void WEFT_SCE_ABI Entry(std::uint64_t self, std::uint64_t token) {
    auto& member = *reinterpret_cast<Member*>(self);
    for (;;) {
      Worker& worker = ThisWorker();
      Crowd& crowd = worker.crowd;
      crowd.Require(++member.occupants == 1);
      crowd.Require(worker.expected == &member && token == worker.token);
      const std::uint64_t next = ++worker.token;
      --member.occupants;
      if (worker.random() % 16 != 0) {
        const auto status = sceFiberSwitch(worker.Choose(), next, &token);
        if (status == SCE_OK) continue;
        crowd.RequireRefusal(status);
      }
      crowd.Require(sceFiberReturnToThread(next, &token) == SCE_OK);
    }
  }

  // One in 32 is context-less.
  void Initialize(Member& member) {
    const bool bare = (&member - members_.data()) % 32 == 31;
    EXPECT_EQ(
        _sceFiberInitializeImpl(&member.fiber, "member", Entry,
                                reinterpret_cast<std::uintptr_t>(&member),
                                bare ? nullptr : member.context,
                                bare ? 0 : sizeof member.context, nullptr, 0),
        SCE_OK);
  }

  void Work(int index, std::uint64_t switches) {
    // Tokens differ between threads, and use both halves of a value.
    const std::uint64_t first = std::uint64_t{1} << (40 + index);
    Worker worker = {*this, std::minstd_rand(index + 1), first};
    SetThreadData(&worker);
    while (worker.token < first + switches) {
      std::uint64_t returned = 0;
      const auto status = sceFiberRun(worker.Choose(), worker.token, &returned);
      if (status == SCE_OK) {
        Require(returned == worker.token);
      } else {
        RequireRefusal(status);
        std::this_thread::yield();
      }
    }
    --working_;
  }

  void Churn() {
    std::minstd_rand random;
    for (std::size_t step = 0; working_ > 0; ++step) {
      Member& member = members_[random() % members_.size()];
      if (sceFiberFinalize(&member.fiber) == SCE_OK) Initialize(member);
      Require(InitializeContextless(FakeAddress(step)) == SCE_OK);
      Require(sceFiberFinalize(FakeAddress(step)) == SCE_OK);
    }
  }

  std::vector<Member> members_;
  std::atomic<int> working_ = kThreads;
  std::atomic<int> faults_ = 0;
};

// WEFT_FULL_LOAD comes from the manual target load_test. The usual counts suit
// ThreadSanitizer, for which each start of a fiber costs a millisecond.
#ifdef WEFT_FULL_LOAD
TEST(Load, ManyFibers) { Crowd(10'000).Run(100'000'000); }
TEST(Load, FewFibers) { Crowd(32).Run(100'000'000); }
#else
TEST(Load, ManyFibers) { Crowd(500).Run(30'000); }
TEST(Load, FewFibers) { Crowd(32).Run(40'000); }
#endif

}  // namespace
}  // namespace weft::guest
