// What a worker does when it has no task: spin, steal, and sleep.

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

// A prompt reply from another thread comes within this time. The worker waits
// that long before it registers with the pool as a searcher, which takes a
// lock.
constexpr microseconds kBriefWait{2};
// An owner gets this long to run a task itself, while its data is in cache.
constexpr microseconds kStealDelay{4};
// About the cost of sleeping and being woken.
constexpr microseconds kSpin{50};
// The pause of a thief that sees work, but none worth taking. It still counts
// as searching, so that busy workers do not keep waking it.
constexpr microseconds kShortSleep{100};
// What moving a task to another processor costs. Shorter tasks are not worth
// stealing.
constexpr nanoseconds kMigrationCost{150};

}  // namespace

// One search for work. The worker's inbox is idle or asleep throughout.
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
    if (LastStealDidNotPay()) SleepBriefly();
    Clock::time_point rest_at =
        now_ + (worker_.spin_pays_ ? kSpin : microseconds(0));
    while (!pool_.finished()) {
      if (TaskRecord* task = HasOwnWork() ? TakeOwn() : Steal()) return task;
      if (now_ < rest_at) {
        SpinFor(kStealDelay);
        continue;
      }
      std::exchange(saw_work_, false) ? SleepBriefly() : Sleep();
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
    if (worker_.poller_) worker_.poller_->Poll(now_);
    while (!HasOwnWork()) {
      if ((now_ = Clock::now()) >= end) return false;
    }
    return true;
  }

  void BecomeBusy() {
    worker_.EmptyInbox();
    worker_.last_steal_size_ = 0;
    worker_.aged_at_ = now_;
    // After a sleep, the speed of earlier tasks says nothing about the next
    // ones.
    if (now_ - began_ > kSpin) worker_.maintenance_interval_ = 1;
    worker_.RunDueMaintenance(now_);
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
           {&victim.accepted_, &victim.spawned_, &victim.migratable_}) {
        if (queue->size() == 0) continue;
        saw_work_ = true;
        // An idle worker has been woken for its tasks, and will run them
        // itself.
        if (victim.inbox_.idle()) continue;
        const unsigned progress = queue->progress();
        if (SpinFor(kStealDelay)) return TakeOwn();
        // A queue that holds one task, but a different one each time, belongs
        // to tasks that wake each other. Stealing would only separate them.
        if (queue->size() < 2 && queue->progress() != progress) continue;
        if (TaskRecord* task = worker_.TakeFrom(*queue, 2)) {
          const std::size_t stolen = worker_.last_steal_size_;
          BecomeBusy();
          worker_.last_steal_size_ = stolen;
          worker_.stole_at_ = now_;
          return task;
        }
      }
    }
    return nullptr;
  }

  bool LastStealDidNotPay() {
    const auto stolen =
        static_cast<int>(std::exchange(worker_.last_steal_size_, 0));
    return stolen > 1 &&
           began_ - worker_.stole_at_ < stolen * kMigrationCost + kBriefWait;
  }

  void SleepBriefly() {
    if (worker_.inbox_.FallAsleep()) {
      SleepUntil(HasOwnWork() || pool_.finished() ? WaitLimit::kAtOnce
                                                  : now_ + kShortSleep);
    }
  }

  void Sleep() {
    worker_.spares_.Trim(now_);
    if (!worker_.inbox_.FallAsleep()) return;
    SleepUntil(pool_.BeginSleep(worker_) ? worker_.spares_.next_trim()
                                         : WaitLimit::kAtOnce);
    pool_.EndSleep(worker_);
  }

  void SleepUntil(Clock::time_point latest) {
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
    MaintainIfDue();
    if (TaskRecord* task = Pick(Cause::kPark)) return task;
  } while (!inbox_.BecomeIdle());
  return Search(*this).Run();
}

}  // namespace weft::internal
