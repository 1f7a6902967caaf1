// What a worker does when it has no task: look, steal, and sleep.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <utility>

#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"

namespace weft::internal {
namespace {

using std::chrono::microseconds;
using std::chrono::nanoseconds;

// A reply from another thread comes within this, and needs no books kept.
constexpr microseconds kBriefWait{2};
// An owner gets this long to run a task itself, while its data is in cache.
constexpr microseconds kGrace{4};
// About the cost of sleeping and being woken.
constexpr microseconds kSpin{50};
// The pause of a thief that sees work, but none worth taking. It still counts
// as searching, so that busy workers do not keep waking it.
constexpr microseconds kNap{100};
// Moving a task to another processor costs more than one this short saves.
constexpr nanoseconds kTrifle{150};

}  // namespace

// Lasts while the worker's inbox is idle or asleep.
class Worker::Search {
 public:
  explicit Search(Worker& worker) : worker_(worker), pool_(worker.pool_) {}
  ~Search() {
    worker_.spin_pays_ = now_ - began_ < 2 * kSpin;
    if (registered_) pool_.EndSearch();
  }

  // Null when the pool has finished.
  TaskRecord* Run() {
    if (worker_.spin_pays_ && SpinFor(kBriefWait)) {
      if (TaskRecord* task = TakeOwn()) return task;
    }
    pool_.BeginSearch();
    registered_ = true;
    if (LastTheftWasTrifling()) Nap();
    Clock::time_point rest_at =
        now_ + (worker_.spin_pays_ ? kSpin : microseconds(0));
    while (!pool_.finished()) {
      if (TaskRecord* task = HasOwnWork() ? TakeOwn() : Steal()) return task;
      if (now_ < rest_at) {
        SpinFor(kGrace);
        continue;
      }
      std::exchange(saw_work_, false) ? Nap() : Sleep();
      rest_at = now_;
    }
    return nullptr;
  }

 private:
  bool HasOwnWork() const {
    return worker_.ready_ || worker_.inbox_.has_tasks() ||
           worker_.timers_.next() <= now_ || worker_.HasQueued();
  }

  // Gives true as soon as there is work of the worker's own.
  bool SpinFor(Clock::duration time) {
    const Clock::time_point end = now_ + time;
    if (worker_.poller_) worker_.poller_->Poll();
    while (!HasOwnWork()) {
      if ((now_ = Clock::now()) >= end) return false;
    }
    return true;
  }

  void BecomeBusy() {
    worker_.EmptyInbox();
    worker_.last_haul_ = 0;
    worker_.aged_at_ = now_;
    // What runs next may be slower than what ran before a sleep.
    if (now_ - began_ > kSpin) worker_.chore_interval_ = 1;
    worker_.DoDueChores(now_);
  }

  TaskRecord* TakeOwn() {
    BecomeBusy();
    TaskRecord* task = worker_.Pick(Cause::kPark);
    if (!task) worker_.inbox_.BecomeIdle();
    return task;
  }

  TaskRecord* Steal() {
    const auto workers = pool_.workers();
    for (std::size_t step = 1; step < workers.size(); ++step) {
      Worker& victim = *workers[(worker_.index_ + step) % workers.size()];
      for (TaskQueue* queue :
           {&victim.accepted_, &victim.spawned_, &victim.migrants_}) {
        if (queue->size() == 0) continue;
        saw_work_ = true;
        // An idle worker has been roused for what it was given.
        if (victim.inbox_.idle()) continue;
        const unsigned progress = queue->progress();
        if (SpinFor(kGrace)) return TakeOwn();
        // One task that keeps changing is tasks handing over to each other.
        if (queue->size() < 2 && queue->progress() != progress) continue;
        if (TaskRecord* task = worker_.TakeFrom(*queue, 2)) {
          const std::size_t haul = worker_.last_haul_;
          BecomeBusy();
          worker_.last_haul_ = haul;
          worker_.stole_at_ = now_;
          return task;
        }
      }
    }
    return nullptr;
  }

  bool LastTheftWasTrifling() {
    const auto haul = static_cast<int>(std::exchange(worker_.last_haul_, 0));
    return haul > 1 && began_ - worker_.stole_at_ < haul * kTrifle + kBriefWait;
  }

  void Nap() {
    if (worker_.inbox_.FallAsleep()) {
      Doze(HasOwnWork() || pool_.finished() ? WaitLimit::kAtOnce : now_ + kNap);
    }
  }

  void Sleep() {
    worker_.spares_.Trim(now_);
    if (!worker_.inbox_.FallAsleep()) return;
    Doze(pool_.BeginSleep(worker_) ? worker_.spares_.next_trim()
                                   : WaitLimit::kAtOnce);
    pool_.EndSleep(worker_);
  }

  void Doze(Clock::time_point latest) {
    worker_.inbox_.SleepUntil(worker_.ready_
                                  ? WaitLimit::kAtOnce
                                  : std::min(latest, worker_.timers_.next()));
    now_ = Clock::now();
  }

  Worker& worker_;
  Pool& pool_;
  const Clock::time_point began_ = Clock::now();
  Clock::time_point now_ = began_;
  bool registered_ = false;
  bool saw_work_ = false;
};

TaskRecord* Worker::AwaitTask() {
  do {
    Tick();
    if (TaskRecord* task = Pick(Cause::kPark)) return task;
  } while (!inbox_.BecomeIdle());
  return Search(*this).Run();
}

}  // namespace weft::internal
