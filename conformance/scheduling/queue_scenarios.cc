// The queues through which a task gets from one thread to another.

#include <chrono>
#include <cstddef>
#include <iterator>
#include <utility>

#include "conformance/scheduling/weak_memory.h"
#include "runtime/sched/inbox.h"
#include "runtime/sched/shared_queue.h"
#include "runtime/sched/spawn_stack.h"
#include "runtime/sched/spinning_waiter.h"
#include "runtime/sched/task_list.h"
#include "runtime/wait/wake_event.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"

namespace weft::weak_memory {
namespace {

using namespace internal;

// Each must run once, and see what was written before it was queued.
class Jobs {
 public:
  static constexpr int kCount = 6;

  TaskRecord& Prepare(int index) {
    jobs_[index].runs_left = 1;
    return jobs_[index];
  }

  static bool Run(TaskRecord* task) {
    if (task) Expect(--static_cast<Job*>(task)->runs_left == 0);
    return task != nullptr;
  }

  template <typename Queue>
  static void Steal(Queue& queue) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      for (unsigned steps = Choose(12); steps > 0; --steps) Yield();
      TaskList taken;
      std::size_t count = queue.Take(taken, 2, 8);
      while (Run(taken.Pop())) --count;
      Expect(count == 0);
    }
  }

  void Check() const {
    for (const Job& job : jobs_) Expect(job.runs_left == 0);
  }

 private:
  struct Job : TaskRecord {
    int runs_left = 0;
  } jobs_[kCount];
};

void MayChangeBias(auto& queue) {
  if (Choose(2)) queue.ReviewBias(/*least_uses=*/Choose(2));
}

// The owner pushes and pops, another thread pushes, and two steal.
class SharedQueueUsers {
 public:
  void Run(int thread) {
    if (thread == 0) {
      for (int i = 1; i < Jobs::kCount; ++i) {
        MayChangeBias(queue_);
        queue_.PushAsOwner(jobs_.Prepare(i));
        if (Choose(2)) Jobs::Run(queue_.PopAsOwner());
      }
    } else if (thread == 1) {
      queue_.Push(jobs_.Prepare(0));
    } else {
      Jobs::Steal(queue_);
    }
  }

  void Check() {
    while (Jobs::Run(queue_.PopAsOwner())) {
    }
    jobs_.Check();
  }

 private:
  Jobs jobs_;
  SharedQueue queue_;
};

// The owner pushes, pops and grows the stack, and two threads steal.
class SpawnStackUsers {
 public:
  void Run(int thread) {
    if (thread >= 2) Jobs::Steal(stack_);
    if (thread != 0) return;
    for (int i = 0; i < Jobs::kCount; ++i) {
      if (i == 0 || Choose(4) == 0) Expect(stack_.Grow());
      Expect(stack_.Push(jobs_.Prepare(i)));
      MayChangeBias(stack_);
      if (Choose(3) == 0)
        Jobs::Run(Choose(4) ? stack_.Pop() : stack_.PopBottom());
    }
    while (Jobs::Run(stack_.Pop())) {
    }
  }

  void Check() const { jobs_.Check(); }

 private:
  Jobs jobs_;
  SpawnStack stack_{/*shared=*/true};
};

// The stack is full, so the owner can only use slots that thieves have emptied.
class FullSpawnStack {
 public:
  FullSpawnStack() {
    Expect(stack_.Grow());
    for (TaskRecord* task = older_; stack_.Push(*task);) {
      Expect(++task < std::end(older_));
    }
  }

  void Run(int thread) {
    if (thread == 0) {
      while (!stack_.Push(newer_)) Yield();
    } else if (TaskList taken; thread == 1) {
      Expect(stack_.Take(taken, 1, 1) == 1 && taken.front() == older_);
    }
  }

  void Check() { Expect(stack_.Pop() == older_ + 1); }

 private:
  TaskRecord older_[65], newer_;
  SpawnStack stack_{/*shared=*/true};
};

// Three threads post to a worker that keeps falling asleep. It exits as soon as
// it has their tasks, perhaps before their calls have returned.
class InboxUsers {
 public:
  void Run(int thread) {
    if (thread > 0) return inbox_.Post(jobs_.Prepare(thread));
    const Clock::time_point deadlines[] = {
        kNever, WaitLimit::kAtOnce, Clock::now() + std::chrono::seconds(1)};
    for (int left = kThreads - 1; left > 0;) {
      if (inbox_.FallAsleep()) inbox_.SleepUntil(deadlines[Choose(3)]);
      if (!inbox_.has_news()) continue;
      for (TaskRecord* task = inbox_.TakeAll(); task; --left) {
        Jobs::Run(std::exchange(task, task->next));
      }
    }
    Reuse(inbox_);
    Reuse(event_);
  }

  void Check() const { jobs_.Check(); }

 private:
  Jobs jobs_;
  ConditionEvent event_;
  Inbox inbox_{event_};
};

// A task spins for a while, and a waker on another thread comes before, during
// or after that. The task must be woken in exactly one way, and see the value.
class SpinnerAndWaker {
 public:
  void Run(int thread) {
    for (unsigned steps = Choose(8); steps > 0; --steps) Yield();
    if (thread == 0) {
      value_ = 1;
      was_queued_ = !WakeIfSpinning(waiter_);
    } else if (thread == 1) {
      BeginSpinning(waiter_);
      for (unsigned looks = Choose(8); looks > 0 && IsSpinning(waiter_);
           --looks) {
        Yield();
      }
      was_woken_ = EndSpinning(waiter_);
      if (!was_woken_) return;
      Expect(value_ == 1);
      Reuse(waiter_);
    }
  }

  void Check() const { Expect(was_woken_ != was_queued_); }

 private:
  Waiter waiter_{nullptr};
  int value_ = 0;
  bool was_woken_ = false, was_queued_ = false;
};

const bool kHasQueues =
    Add<SpinnerAndWaker>("spinning") && Add<SharedQueueUsers>("shared_queue") &&
    Add<SpawnStackUsers>("spawn_stack") &&
    Add<FullSpawnStack>("full_spawn_stack") && Add<InboxUsers>("inbox");

}  // namespace
}  // namespace weft::weak_memory
