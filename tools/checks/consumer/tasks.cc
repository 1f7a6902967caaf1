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

void RaceWithTask() {
  std::atomic<bool> written = false;
  weft::Scheduler pool({.threads = 2});
  pool.Spawn([&] {
    ++sum;
    written.store(true, std::memory_order_relaxed);
  });
  while (!written.load(std::memory_order_relaxed)) std::this_thread::yield();
  ++sum;
}

}  // namespace

int main(int count, char**) {
  AddInTasks();
  if (count > 1) RaceWithTask();
  std::printf("sum %d\n", sum);
}
