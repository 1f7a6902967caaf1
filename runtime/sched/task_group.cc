#include "weft/task_group.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <new>
#include <span>
#include <stop_token>
#include <system_error>
#include <utility>

#include "runtime/base/process.h"
#include "runtime/sched/os.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"
#include "weft/arch/attributes.h"
#include "weft/internal/countdown.h"
#include "weft/internal/fatal.h"
#include "weft/internal/fiber_record.h"
#include "weft/scheduler.h"
#include "weft/stack_bounds.h"
#include "weft/wait_limit.h"

namespace weft {
namespace {

constexpr char kWhat[] = "the tasks of a group";

WEFT_ALWAYS_INLINE const internal::TaskRecord* CallingTask() {
  const internal::WorkerBase* worker = internal::CurrentWorker();
  return worker ? worker->current : nullptr;
}

// Whether `object` is on the caller's stack, and so goes with its frame.
bool IsLocal(const void* object) {
  const std::span<std::byte> stack = this_fiber::StackBounds();
  return reinterpret_cast<std::uintptr_t>(object) -
             reinterpret_cast<std::uintptr_t>(stack.data()) <
         stack.size();
}

}  // namespace

// The group may be gone as soon as this has counted the task out.
TaskGroup::Member::~Member() {
  if (!counted_in) return;
  if (group.token_.stop_requested() && counted_in == &group.tasks_) {
    group.interrupted_.fetch_add(1, std::memory_order_relaxed);
  }
  counted_in->Add(-1);
}

// The group keeps the whole record of the first task that fails, which needs no
// memory and keeps the task's name for a report.
bool TaskGroup::Member::PassFailureOn() noexcept {
  if (!counted_in) return false;  // The group itself is disposing of it.
  group.RequestStop();
  group.interrupted_.fetch_add(1, std::memory_order_relaxed);
  // Wait may free the record as soon as it is published.
  TaskGroup& owner = group;
  internal::Countdown* count = std::exchange(counted_in, nullptr);
  Member* none = nullptr;
  if (!owner.failed_.compare_exchange_strong(none, this)) {
    counted_in = count;
    return false;
  }
  count->Add(-1);
  return true;
}

TaskGroup::TaskGroup(Scheduler& scheduler, const WaitLimit& limit)
    : scheduler_(scheduler),
      creator_(CallingTask()),
      deadline_(limit.deadline()),
      fork_generation_(internal::os::fork_generation) {
  if (const WaitStatus reached = limit.Check(); reached != WaitStatus::kOk) {
    Stop(reached);
    return;
  }
  if (limit.stop_token().stop_possible()) {
    parent_.emplace(limit.stop_token(), Stopper{this});
  }
  if (deadline_ == internal::kNever) return;
  // A stop runs the user's callbacks, so it needs a task and not just a timer.
  const auto stop_at_deadline = [this] {
    if (this_fiber::SleepUntil(deadline_, token_)) Stop(WaitStatus::kTimedOut);
  };
  Submit(*NewMember(stop_at_deadline),
         {.migratable = true, .priority = Priority::kHigh}, timers_);
}

TaskGroup::~TaskGroup() {
  // In the child of a fork, the tasks and their failure are the parent's.
  if (fork_generation_ != internal::os::fork_generation) return;
  parent_.reset();
  if (!tasks_.zero() || !timers_.zero()) {
    RequestStop();
    if (!IsLocal(this) && internal::os::IsExiting() && !AwaitAtExit()) return;
    for (internal::Countdown* count : {&tasks_, &timers_}) {
      RefuseCallerIn(*count, "destroyed its own TaskGroup, which waits for it");
      count->WaitWithoutCancellation(kWhat);
    }
  }
  tasks_.AwaitLastAdd();
  timers_.AwaitLastAdd();
  if (Member* failed = failed_.load()) failed->Dispose();
}

// A task of a static group may never end, as when it has called exit() itself.
// This then gives false, and leaks the stop state that such tasks still use.
bool TaskGroup::AwaitAtExit() noexcept {
  const internal::NoCancelScope no_cancel(!internal::CurrentWorker());
  const WaitLimit patience = internal::kExitPatience;
  if (tasks_.Wait(&patience, kWhat) == WaitStatus::kOk &&
      timers_.Wait(&patience, kWhat) == WaitStatus::kOk) {
    return true;
  }
  alignas(std::stop_source) std::byte never_destroyed[sizeof stop_];
  ::new (never_destroyed) std::stop_source(stop_);
  return false;
}

// A task that is part of a count would wait for ever for it to reach zero.
void TaskGroup::RefuseCallerIn(const internal::Countdown& count,
                               const char* misuse) noexcept {
  const internal::TaskRecord* caller = CallingTask();
  if (caller && caller->in_group &&
      static_cast<const Member*>(caller)->counted_in == &count) [[unlikely]] {
    internal::DieAbout(*caller->fiber, misuse);
  }
}

void TaskGroup::Submit(Member& member) noexcept {
  member.counted_in = &tasks_;
  creator_&& creator_ == CallingTask() ? tasks_.AddOneAlone() : tasks_.Add(1);
  member.StartDetached();
  scheduler_.Submit(member);
}

void TaskGroup::Submit(Member& member, const TaskOptions& options,
                       internal::Countdown& count) noexcept {
  member.counted_in = &count;
  count.Add(1);
  member.StartDetached();
  scheduler_.Submit(member, options);
}

void TaskGroup::Stop(WaitStatus reason) noexcept {
  unsigned none = 0;
  reason_.compare_exchange_strong(none, static_cast<unsigned>(reason));
  // A copy, since the group may go while a callback of its token runs.
  std::stop_source source = stop_;
  // Those callbacks stop the groups inside this one, and so on down.
  internal::CallWithRoom(
      [](void* copy) { static_cast<std::stop_source*>(copy)->request_stop(); },
      &source);
}

WaitStatus TaskGroup::Wait() { return Await(nullptr); }

WaitStatus TaskGroup::Wait(std::error_code& error) {
  error.clear();
  return Await(&error);
}

WaitStatus TaskGroup::Await(std::error_code* error) {
  // Read first, so that callers who wait together all hear of a stop.
  const std::size_t reported = reported_.load(std::memory_order_relaxed);
  if (!tasks_.zero()) {
    if (fork_generation_ != internal::os::fork_generation) [[unlikely]] {
      internal::Die("a TaskGroup from before fork() was awaited in the child");
    }
    RefuseCallerIn(tasks_, "called Wait on its own TaskGroup");
    if (internal::Worker* worker = internal::Worker::OfTask()) {
      worker->ExpectJoin();
    }
  }
  // A thread that waits can keep the deadline even if every worker is busy.
  if (deadline_ != internal::kNever) {
    const WaitLimit limit = deadline_;
    if (tasks_.Wait(&limit, kWhat) != WaitStatus::kOk) {
      Stop(WaitStatus::kTimedOut);
    }
  }
  tasks_.Wait(nullptr, kWhat);

  const std::size_t interrupted = interrupted_.load(std::memory_order_relaxed);
  reported_.store(interrupted, std::memory_order_relaxed);
  if (failed_.load()) {
    if (const std::unique_ptr<Member> failed{failed_.exchange(nullptr)}) {
      if (!error || !failed->TakeStartError(*error)) failed->Take();
      return WaitStatus::kCancelled;
    }
  }
  return interrupted == reported ? WaitStatus::kOk
                                 : static_cast<WaitStatus>(reason_.load());
}

}  // namespace weft
