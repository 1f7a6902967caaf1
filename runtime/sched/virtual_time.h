// A clock for tests of the scheduling policy. One worker runs at a time: the
// one that is earliest in virtual time. So a run is the same on every machine.

#ifndef WEFT_RUNTIME_SCHED_VIRTUAL_TIME_H_
#define WEFT_RUNTIME_SCHED_VIRTUAL_TIME_H_

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/sched/pool.h"
#include "runtime/sched/time_source.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wake_event.h"
#include "weft/scheduler.h"

namespace weft::test {

class VirtualTime final : public internal::TimeSource {
 public:
  using Time = internal::Clock::time_point;
  using Duration = internal::Clock::duration;

  // Runs `body` as a task of worker 0. It must join the tasks that it spawns.
  template <typename Body>
  void Run(const SchedulerOptions& options, Body body) {
    workers_ = options.threads;
    std::error_code error;
    const auto pool =
        internal::Pool::Wrap(internal::Pool::Create(options, error, *this));
    Task<> root = pool->Spawn([&] { body(*pool), End(); }, {.worker = 0});
    Begin();
    root.Join();
  }

  // For tasks. Only Compute and Sleep take time.
  Time now() const { return now_; }
  void Compute(Duration time) {
    std::unique_lock lock(mutex_);
    Pause(lock, now_ + time);
  }
  void Sleep(Duration time) const { this_fiber::SleepUntil(now_ + time); }
  // When workers have come out of a sleep.
  const std::vector<Time>& wake_ups() const { return wake_ups_; }

  Time Now() noexcept override {
    std::unique_lock lock(mutex_);
    Pause(lock, now_ + kReadingTime);
    return now_;
  }

  std::unique_ptr<internal::WakeEvent> NewEvent() override {
    return std::make_unique<Event>(*this);
  }

 private:
  static constexpr std::chrono::microseconds kReadingTime{1}, kWakingTime{30};

  struct Thread {
    Time resumes_at;
    std::condition_variable chosen;
  };

  class Event final : public internal::WakeEvent {
   public:
    explicit Event(VirtualTime& time) : time_(time) {}

    void Signal() noexcept override {
      const std::lock_guard lock(time_.mutex_);
      signalled_ = true;
      if (!sleeper_) return;
      sleeper_->resumes_at =
          std::min(sleeper_->resumes_at, time_.now_ + kWakingTime);
      if (time_.ended_) sleeper_->chosen.notify_one();
    }

    bool Wait(Time deadline) override {
      std::unique_lock lock(time_.mutex_);
      if (!signalled_) {
        sleeper_ = &time_.Self();
        time_.Pause(lock, deadline);
        sleeper_ = nullptr;
        if (!time_.ended_) time_.wake_ups_.push_back(time_.now_);
      }
      return std::exchange(signalled_, false);
    }

   private:
    VirtualTime& time_;
    Thread* sleeper_ = nullptr;
    bool signalled_ = false;
  };

  Thread& Self() { return threads_[internal::Worker::Current()->index()]; }

  void Begin() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return threads_.size() == workers_; });
    begun_ = true;
    ChooseEarliest();
  }

  // From here on the workers run freely, so that they can shut down.
  void End() {
    const std::lock_guard lock(mutex_);
    ended_ = true;
    for (auto& [index, thread] : threads_) thread.chosen.notify_one();
  }

  void Pause(std::unique_lock<std::mutex>& lock, Time until) {
    Thread& self = Self();
    if (ended_) {
      if (until == internal::kNever) return self.chosen.wait(lock);
      now_ = std::max(now_, until);
      return;
    }
    self.resumes_at = until;
    begun_ ? ChooseEarliest() : arrived_.notify_one();
    self.chosen.wait(lock, [&] { return running_ == &self || ended_; });
  }

  void ChooseEarliest() {
    running_ = &std::ranges::min_element(threads_, {}, [](const auto& entry) {
                  return entry.second.resumes_at;
                })->second;
    now_ = std::max(now_, running_->resumes_at);
    running_->chosen.notify_one();
  }

  std::mutex mutex_;
  std::condition_variable arrived_;
  std::size_t workers_ = 0;
  std::map<std::size_t, Thread> threads_;
  Thread* running_ = nullptr;
  bool begun_ = false;
  bool ended_ = false;
  // Far ahead of the real clock, so that no WaitLimit finds itself reached.
  Time now_ = Time() + std::chrono::years(100);
  std::vector<Time> wake_ups_;
};

inline double Milliseconds(VirtualTime::Duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

using Tasks = std::vector<Task<>>;

inline void JoinAll(Tasks& tasks) {
  for (Task<>& task : tasks) task.Join();
}

}  // namespace weft::test

#endif  // WEFT_RUNTIME_SCHED_VIRTUAL_TIME_H_
