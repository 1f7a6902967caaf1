// What the scheduler's tests share.

#ifndef WEFT_RUNTIME_SCHED_TESTING_H_
#define WEFT_RUNTIME_SCHED_TESTING_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <stop_token>
#include <thread>
#include <utility>

#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "weft/scheduler.h"

namespace weft::test {

// Long enough never to pass, on any machine.
inline constexpr std::chrono::hours kLong{1};
inline constexpr std::chrono::milliseconds kShort{2};
// How long a test waits for what must happen, so that it fails instead of
// hanging. No test that passes waits this long.
inline constexpr std::chrono::seconds kPatience{30};

// Keeps the calling thread until `condition` holds. False if it never does.
inline bool Eventually(const std::function<bool()>& condition) {
  for (const WaitLimit patience = kPatience; !condition();) {
    if (patience.Check() != WaitStatus::kOk) return false;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

// For a test that must arrange things before a deadline. Calls `attempt` with
// ever later ones until it gives true, which says that it was in time.
using Deadline = WaitLimit::Clock::time_point;
inline void UntilSetUpInTime(const std::function<bool(Deadline)>& attempt) {
  for (auto lead = kShort; !attempt(WaitLimit::Clock::now() + lead);) lead *= 2;
}

// Keeps the calling thread, and so a task's whole worker, until `flag` is set.
inline void HoldThreadUntil(const std::atomic<bool>& flag) {
  while (!flag) std::this_thread::yield();
}

// Runs `body` as a task of a scheduler with one thread, which makes the order
// of events certain.
template <typename Body>
void OnOneWorker(Body body) {
  Scheduler pool({.threads = 1});
  pool.Spawn([&] { body(pool); }).Join();
}

// For a task on a scheduler's only worker. Spawns another, and returns once
// that has reached its first wait or its end.
template <typename Body>
auto Start(Scheduler& pool, Body body) {
  // A task that is given to a worker is ready at once, ahead of the caller.
  auto task = pool.Spawn(std::move(body), {.worker = 0});
  this_fiber::Reschedule();
  return task;
}

inline void AwaitSleepingWorkers(Scheduler& pool) {
  const auto find = [] {
    return internal::Worker::Current()->pool().workers();
  };
  const auto workers = pool.Spawn(find).Join();
  while (!std::ranges::all_of(workers, &internal::Worker::asleep)) {
    std::this_thread::yield();
  }
}

// Runs `body` on this thread, then as a task.
template <typename Body>
void AsThreadAndAsTask(Body body) {
  Scheduler pool({.threads = 1});
  body(pool);
  pool.Spawn([&] { body(pool); }).Join();
}

// Whether a task that keeps calling `step` lets another on its worker run.
inline bool LetsOthersRun(Scheduler& pool, const std::function<void()>& step) {
  const Task<> other = pool.Spawn([] {});
  for (int i = 0; i < 1000 && !other.done(); ++i) step();
  return other.done();
}

// The same for a step that never has to wait, and gives way only after a slice.
inline bool GivesWayInTime(Scheduler& pool, const std::function<void()>& step) {
  const Task<> other = pool.Spawn([] {}, {.worker = 0});
  const WaitLimit patience = kPatience;
  while (!other.done() && patience.Check() == WaitStatus::kOk) step();
  return other.done();
}

// Whether a task that calls `step` for many slices keeps its worker.
inline bool NeverGivesWay(Scheduler& pool, const std::function<void()>& step) {
  const Task<> other = pool.Spawn([] {}, {.worker = 0});
  for (const WaitLimit end = 10 * kShort; end.Check() == WaitStatus::kOk;) {
    step();
  }
  return !other.done();
}

// A timeout of zero, a deadline that has passed, and a stopped token.
inline std::array<WaitLimit, 3> ReachedLimits() {
  std::stop_source source;
  source.request_stop();
  return {0 * kShort, WaitLimit::Clock::now(), source.get_token()};
}

// A token that a task of `pool` stops. If the caller is on that task's worker,
// it is waiting by then.
inline std::stop_token StoppedSoon(Scheduler& pool) {
  const std::stop_source source;
  pool.Spawn([source = source]() mutable { source.request_stop(); });
  return source.get_token();
}

}  // namespace weft::test

#endif  // WEFT_RUNTIME_SCHED_TESTING_H_
