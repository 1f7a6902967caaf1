// Tasks that all wait for the same thing, and the rows that Boost.Fiber shares.

#ifndef WEFT_TOOLS_BENCHMARKS_SWEEP_CROWD_H_
#define WEFT_TOOLS_BENCHMARKS_SWEEP_CROWD_H_

#include <algorithm>
#include <cstddef>
#include <functional>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "tools/benchmarks/sweep/sweep.h"

namespace weft::benchmarks {

// Runs in a task, on a runtime with one thread.
template <typename Runtime>
class Crowd {
 public:
  using Job = std::function<void(std::size_t member)>;

  Crowd(Sweep& sweep, Runtime& runtime, const char* interface,
        std::function<void(Crowd&)> time_more)
      : sweep_(sweep),
        runtime_(runtime),
        interface_(interface),
        time_more_(std::move(time_more)),
        members_(sweep.size()) {}

  const char* interface() const { return interface_; }

  void Create() {
    sweep_.Time("Task: Spawn and start all", sweep_.size(), [&] {
      begun_ = 0;
      for (std::size_t i = 0; i < sweep_.size(); ++i) {
        members_[i].task = runtime_.Spawn([this, i] { Serve(i); },
                                          Sweep::StackSize(i), sweep_.Name(i));
      }
      AwaitBeginning(sweep_.size());
    });
  }

  void Use() {
    TimeAlone();
    TimeRounds();
    time_more_(*this);
  }

  void Destroy() {
    job_ = nullptr;
    sweep_.Time("Task: finish and Join all", sweep_.size(), [&] {
      Wake(sweep_.size());
      for (Member& member : members_) Runtime::Join(member.task);
    });
  }

  // Wakes the players to do `job`. Once all have begun it, calls `release`, and
  // waits until they are idle again.
  void Round(std::string_view row, const Job& job, const Sweep::Step& release) {
    job_ = &job;
    sweep_.Time(row, players(), [&] {
      begun_ = ended_ = 0;
      Wake(players());
      AwaitBeginning(players());
      release();
      Runtime::Receive(all_ended_);
    });
  }

  // Rounds that need nothing set up.
  void Rounds(
      std::string_view row, const Job& job,
      const Sweep::Step& release = [] {}) {
    sweep_.Repeat([&] { Round(row, job, release); });
  }

 private:
  // Boost's buffered channels hold one less than this.
  struct Mailbox : Runtime::Buffered {
    Mailbox() : Runtime::Buffered(2) {}
  };
  struct Member {
    Mailbox mailbox;
    typename Runtime::Task task;
  };

  // How many take part in a round. One of a million would take seconds.
  std::size_t players() const {
    return std::min<std::size_t>(sweep_.size(), 100'000);
  }

  void Serve(std::size_t i) {
    ++begun_;
    for (;;) {
      Runtime::Receive(members_[i].mailbox);
      if (!job_) return;
      ++begun_;
      (*job_)(i);
      if (++ended_ == players()) Runtime::Send(all_ended_, 0);
    }
  }

  void Wake(std::size_t count) {
    for (const std::size_t i : sweep_.shuffled().first(count)) {
      Runtime::Send(members_[i].mailbox, 0);
    }
  }

  void AwaitBeginning(std::size_t count) {
    while (begun_ < count) Runtime::Reschedule();
  }

  void TimeAlone() {
    sweep_.Each("Task: Spawn with options, Join", [&](std::size_t i) {
      auto task =
          runtime_.Spawn([i] { Keep(i); }, Sweep::StackSize(i), sweep_.Name(i));
      Runtime::Join(task);
    });
    typename Runtime::Mutex mutex;
    sweep_.Each("Mutex: lock and unlock, no waiter",
                [&](std::size_t) { const std::lock_guard lock(mutex); });
  }

  void TimeRounds() {
    Rounds("Round: nothing more", [](std::size_t) {});
    Rounds("Round: Reschedule", [](std::size_t) { Runtime::Reschedule(); });

    typename Runtime::Mutex mutex;
    sweep_.Repeat([&] {
      mutex.lock();
      Round(
          "Round: wait for one Mutex",
          [&](std::size_t) { const std::lock_guard lock(mutex); },
          [&] { mutex.unlock(); });
    });

    typename Runtime::Condition condition;
    const Job wait = [&](std::size_t) {
      std::unique_lock lock(mutex);
      Runtime::Wait(condition, lock);
    };
    Rounds("Round: ConditionVariable, NotifyAll", wait,
           [&] { Runtime::NotifyAll(condition); });
    Rounds("Round: ConditionVariable, NotifyOne", wait,
           [&] { ForAll([&] { Runtime::NotifyOne(condition); }); });

    typename Runtime::Buffered channel(64);
    Rounds(
        "Round: Receive from one Channel",
        [&](std::size_t) { Runtime::Receive(channel); },
        [&] { ForAll([&] { Runtime::Send(channel, 1); }); });
    Rounds(
        "Round: Send to one Channel",
        [&](std::size_t) { Runtime::Send(channel, 1); },
        [&] { ForAll([&] { Runtime::Receive(channel); }); });
  }

  void ForAll(auto step) {
    for (std::size_t i = 0; i < players(); ++i) step();
  }

  Sweep& sweep_;
  Runtime& runtime_;
  const char* interface_;
  std::function<void(Crowd&)> time_more_;
  std::vector<Member> members_;
  const Job* job_ = nullptr;  // Null tells a task to finish.
  std::size_t begun_ = 0;
  std::size_t ended_ = 0;
  Mailbox all_ended_;
};

}  // namespace weft::benchmarks

#endif  // WEFT_TOOLS_BENCHMARKS_SWEEP_CROWD_H_
