// A thread that reports workers which are stuck in one task while others wait.
//
// It looks at the workers a few times within the limit, and sleeps without a
// deadline once it finds all of them asleep.

#ifndef WEFT_RUNTIME_SCHED_MONITOR_H_
#define WEFT_RUNTIME_SCHED_MONITOR_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <system_error>
#include <vector>

#include "runtime/sched/os.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wake_event.h"

namespace weft::internal {

class Pool;
class Worker;

class Monitor {
 public:
  explicit Monitor(Pool& pool) : pool_(pool) {}
  // Waits for a report that is under way.
  ~Monitor() { Stop(); }

  // Call for each worker before Start, and for the lent one last.
  void Watch(Worker& worker) { watches_.push_back({.worker = &worker}); }
  // Does nothing if the pool has no limit. Sets `error` and gives false on
  // failure.
  bool Start(std::error_code& error);
  // No report begins after this.
  void Stop();

  // Call once the record of idle workers, or the lent worker, says that a
  // worker is busy.
  void NoteBusyWorker() {
    if (parked_.load() && parked_.exchange(false)) event_.Signal();
  }

  // The pool whose monitor is the calling thread, or null.
  static const Pool* OwnerOfThisThread();

 private:
  // What is known of one worker since it last switched tasks.
  struct Watched {
    Worker* worker;
    std::size_t progress = 0;
    bool is_alerted = false;
    int looks = 0;
    bool had_waiting_tasks = false;
    bool is_reported = false;
  };

  void Run();
  void ParkIfAllAsleep();
  void Look(Watched& watched);
  bool TasksWaitFor(Worker& worker) const;
  void Report(const Watched& watched) const;

  Pool& pool_;
  std::vector<Watched> watches_;
  std::atomic<bool> parked_ = false;
  std::atomic<bool> stopping_ = false;
  ConditionEvent event_;
  std::unique_ptr<os::Thread> thread_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_MONITOR_H_
