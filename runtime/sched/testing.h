// What the scheduler's tests share.

#ifndef WEFT_RUNTIME_SCHED_TESTING_H_
#define WEFT_RUNTIME_SCHED_TESTING_H_

#include <array>
#include <atomic>
#include <chrono>
#include <functional>
#include <stop_token>
#include <thread>

#include "weft/scheduler.h"

namespace weft::test {

// Long enough never to pass, on any machine.
inline constexpr std::chrono::hours kLong{1};
inline constexpr std::chrono::milliseconds kShort{2};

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

// A timeout of zero, a deadline that has passed, and a stopped token.
inline std::array<WaitLimit, 3> ReachedLimits() {
  std::stop_source source;
  source.request_stop();
  return {0 * kShort, WaitLimit::Clock::now(), source.get_token()};
}

// A token that a task of `pool` stops shortly.
inline std::stop_token StoppedSoon(Scheduler& pool) {
  const std::stop_source source;
  pool.Spawn([source = source]() mutable {
    this_fiber::SleepFor(kShort);
    source.request_stop();
  });
  return source.get_token();
}

}  // namespace weft::test

#endif  // WEFT_RUNTIME_SCHED_TESTING_H_
