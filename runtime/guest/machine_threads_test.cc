// Host threads that call one Machine at once.

#include <atomic>
#include <cstdint>
#include <functional>
#include <random>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/guest/machine_testing.h"
#include "weft/guest_machine.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace {

constexpr std::uint64_t kFibers = 6;
constexpr std::uint64_t kThreads = 4;

std::uint64_t FiberAt(std::uint64_t index) { return kBase + 0x100 + 8 * index; }
std::uint64_t ContextAt(std::uint64_t index) {
  return kBase + 0x4000 + 0x1000 * index;
}

// A fiber counts its turns in rbx and, without any atomic, in its context. The
// two agree only if no two threads ever have it at once.
void TakeTurns(TestCpu cpu, std::atomic<std::uint64_t>& turns) {
  std::minstd_rand random(cpu.thread + 1);
  for (std::uint64_t step = 0; step < 10'000; ++step) {
    const std::uint64_t index = random() % kFibers;
    const bool on_fiber = cpu.machine.RunningFiber(cpu.thread) != 0;
    if (on_fiber && random() % 4 == 0) {
      ASSERT_EQ(cpu.Call("sceFiberReturnToThread", {}), SCE_OK);
      // Ever new addresses keep the table growing and forgetting.
      const std::uint64_t fresh = 8 * (1 + step * kThreads + cpu.thread);
      ASSERT_EQ(cpu.Initialize(fresh, 0, 0), SCE_OK);
      ASSERT_EQ(cpu.Call("sceFiberRename", {FiberAt(index), kBase}), SCE_OK);
      ASSERT_EQ(cpu.Call("sceFiberFinalize", {fresh}), SCE_OK);
      continue;
    }
    const std::int32_t status =
        cpu.Call(on_fiber ? "sceFiberSwitch" : "sceFiberRun", {FiberAt(index)});
    if (status == SCE_FIBER_ERROR_STATE) continue;
    ASSERT_EQ(status, SCE_OK);
    const std::uint64_t counter = ContextAt(index) + 8;
    ASSERT_EQ(cpu.memory.Get(counter), cpu.registers.rbx);
    cpu.memory.Set(counter, ++cpu.registers.rbx);
    ++turns;
  }
}

TEST(Machine, GivesEachFiberToOneThreadAtATime) {
  FlatMemory memory;
  Machine machine(memory, kEntryReturn);
  for (std::uint64_t i = 0; i < kFibers; ++i) {
    NewCpu(machine, memory).Initialize(FiberAt(i), ContextAt(i), 0x1000);
  }
  std::atomic<std::uint64_t> turns = 0;
  std::vector<std::thread> threads;
  for (std::uint64_t i = 0; i < kThreads; ++i) {
    threads.emplace_back(TakeTurns, NewCpu(machine, memory, i),
                         std::ref(turns));
  }
  for (std::thread& thread : threads) thread.join();
  std::uint64_t counted = 0;
  for (std::uint64_t i = 0; i < kFibers; ++i) {
    counted += memory.Get(ContextAt(i) + 8);
  }
  EXPECT_EQ(counted, turns);
  EXPECT_GT(counted, 1000U);
}

}  // namespace
}  // namespace weft::guest
