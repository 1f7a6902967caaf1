// A user's program with a scheduler. Given any argument, it has a data race.

#include <atomic>
#include <cstdio>
#include <optional>
#include <thread>

#include "weft/channel.h"
#include "weft/scheduler.h"

namespace {

int sum = 0;

void AddInTasks() {
  weft::Channel<int> numbers(4);
  weft::Scheduler pool({.threads = 2});
  pool.Spawn([&] {
    for (int i = 1; i <= 100; ++i) numbers.Send(i);
    numbers.Close();
  });
  pool.Spawn([&] {
    while (std::optional<int> number = numbers.Receive()) sum += *number;
  });
}

// Neither side calls Weft between the two writes, since that could order them.
void RaceWithTask() {
  std::atomic<int> step = 0;
  const auto await = [&](int wanted) {
    while (step.load(std::memory_order_relaxed) != wanted) {
      std::this_thread::yield();
    }
  };
  weft::Scheduler pool({.threads = 2});
  pool.Spawn([&] {
    step.store(1, std::memory_order_relaxed);
    await(2);
    ++sum;
    step.store(3, std::memory_order_relaxed);
  });
  await(1);
  ++sum;
  step.store(2, std::memory_order_relaxed);
  await(3);
}

}  // namespace

int main(int count, char**) {
  AddInTasks();
  if (count > 1) RaceWithTask();
  std::printf("sum %d\n", sum);
}
