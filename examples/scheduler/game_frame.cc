// The frames of a game. Each is a graph of jobs, and a job is a task that waits
// for those it needs:
//
//   input -+-> physics ---+-> culling -> present
//          +-> animation -+
//          +-> audio
//
// Input and present are on the main thread, as window systems demand. Audio
// goes before all else, and assets load with whatever time is left.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <stop_token>
#include <thread>
#include <vector>

#include "weft/parallel.h"
#include "weft/scheduler.h"

namespace {

constexpr int kFrames = 60;
constexpr std::size_t kEntities = 20'000;

struct World {
  int wind = 0;
  std::vector<int> positions = std::vector<int>(kEntities);
  std::vector<int> poses = std::vector<int>(kEntities);
  int samples_mixed = 0;
  std::int64_t entities_drawn = 0;

  void Move(std::size_t i) { positions[i] += wind + static_cast<int>(i % 7); }
  void Animate(std::size_t i) { poses[i] = (poses[i] + wind) % 24; }
  int IsVisible(std::size_t i) const { return positions[i] + poses[i] < 200; }
  bool operator==(const World&) const = default;
};

// Stands for a call that only the main thread may make.
void CallWindowSystem() {
  static const std::thread::id main_thread = std::this_thread::get_id();
  if (std::this_thread::get_id() != main_thread) std::abort();
}

void RunFrame(weft::Scheduler& pool, World& world, int frame) {
  CallWindowSystem();
  world.wind = frame % 3;

  weft::Task<> audio = pool.Spawn([&] { world.samples_mixed += 800; },
                                  {.priority = weft::Priority::kHigh});
  weft::Task<> physics = pool.Spawn([&] {
    weft::ParallelFor(pool, 0, kEntities,
                      [&](std::size_t i) { world.Move(i); });
  });
  weft::Task<> animation = pool.Spawn([&] {
    weft::ParallelFor(pool, 0, kEntities,
                      [&](std::size_t i) { world.Animate(i); });
  });
  weft::Task<int> culling = pool.Spawn([&] {
    physics.Join();
    animation.Join();
    return weft::ParallelReduce(
        pool, 0, kEntities, 0,
        [&](std::size_t i) { return world.IsVisible(i); }, std::plus());
  });
  weft::Task<> present = pool.Spawn(
      [&] {
        world.entities_drawn += culling.Join();
        CallWindowSystem();
      },
      {.worker = weft::Scheduler::kLentWorker});

  present.Join();
  audio.Join();
}

// Nothing is preempted, so a long job offers its worker between steps.
std::size_t LoadAssets(const std::stop_token& stop) {
  std::size_t blocks = 0;
  for (; !stop.stop_requested(); ++blocks) weft::this_fiber::RescheduleIfDue();
  return blocks;
}

World PlayOnOneThread() {
  World world;
  for (int frame = 0; frame < kFrames; ++frame) {
    world.wind = frame % 3;
    world.samples_mixed += 800;
    for (std::size_t i = 0; i < kEntities; ++i) {
      world.Move(i);
      world.Animate(i);
      world.entities_drawn += world.IsVisible(i);
    }
  }
  return world;
}

}  // namespace

int main() {
  CallWindowSystem();
  World world;
  weft::Scheduler pool;
  weft::Task<std::size_t> loader =
      pool.Spawn(LoadAssets, {.priority = weft::Priority::kLow});

  // While the game loop waits, this thread runs the jobs that ask for it.
  pool.Lend([&] {
    for (int frame = 0; frame < kFrames; ++frame) RunFrame(pool, world, frame);
  });

  loader.RequestStop();
  std::printf("drew %lld entities in %d frames, and loaded %zu blocks\n",
              static_cast<long long>(world.entities_drawn), kFrames,
              loader.Join());
  return world == PlayOnOneThread() ? EXIT_SUCCESS : EXIT_FAILURE;
}
