// What happens to forks that their owner does not get to: they become tasks.

#include "weft/internal/fork_join.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/sched/fence_system.h"
#include "runtime/sched/policy.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "runtime/sched/worker_pick.h"
#include "runtime/wait/clock.h"
#include "runtime/wait/wait.h"
#include "weft/arch/arch.h"
#include "weft/internal/fatal.h"
#include "weft/internal/fork_list.h"
#include "weft/internal/outcome.h"
#include "weft/internal/task_state.h"
#include "weft/internal/waiter.h"

namespace weft::internal {
namespace {

// A task that does some of a job's work. The job counts it already.
class Part final : public TaskState {
 public:
  Part() { StartDetached(); }

  Part& Assign(Job& job, std::size_t begin, std::size_t end,
               std::uint8_t of_priority) {
    job_ = &job;
    begin_ = begin;
    end_ = end;
    priority = of_priority;
    return *this;
  }

  void Run() noexcept override {
    End([this] {
      if (job_->shared.is_stopped.load(std::memory_order_relaxed)) return;
      arch::SetFpControl(job_->fp);
      job_->run(*job_, begin_, end_);
    });
  }

  // It got no stack, which the job's caller must hear of.
  void DiscardFunction() noexcept override {
    End([this] { ThrowFailure(); });
  }

 private:
  template <typename Work>
  void End(Work work) {
    CallCatching(work, [this] { job_->KeepException(); });
    // There is none in the child of a fork.
    if (Worker* worker = Worker::Current()) worker->ExpectForks(*job_);
    Job::Shared& shared = job_->shared;
    if (shared.unfinished.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
    Waiter& caller = *shared.caller;
    caller.Claim(WaitStatus::kOk);
    Unpark(caller);
  }

  Job* job_ = nullptr;
  std::size_t begin_ = 0, end_ = 0;
};

// Gives the job of `fork`, having made it wait for one more part.
Job& AddPart(Fork& fork) {
  Job* job = nullptr;
  if (fork.is_loop) {
    job = static_cast<RangeFork&>(fork).job;
  } else {
    job = &static_cast<CallFork&>(fork);
    std::construct_at(&job->shared);
  }
  job->shared.unfinished.fetch_add(1, std::memory_order_relaxed);
  return *job;
}

}  // namespace

void ForkingWorker::WakeThief() noexcept {
  const ErrnoSaver keep_errno;
  static_cast<Worker*>(this)->pool().NotifyNewWork();
}

void ForkingWorker::DieOfMisplacedJoin() noexcept {
  Die("a body of a parallel call was left by longjmp, or by a switch to a "
      "Context or guest fiber");
}

void Job::KeepException() noexcept {
  shared.is_stopped = true;
  if (!shared.has_failed.exchange(true)) shared.exception = CaughtException();
}

void Job::Join() {
  if (shared.unfinished.load(std::memory_order_acquire) > 1) {
    Waiter caller(nullptr);
    shared.caller = &caller;
    if (shared.unfinished.fetch_sub(1, std::memory_order_acq_rel) > 1) {
      if (Worker* worker = Worker::OfTask()) {
        worker->ExpectJoin();
        worker->ExpectForks(*this);
      }
      Perform(BeginPark(caller, "the rest of a parallel call"));
    }
  }
  const std::exception_ptr exception = std::move(shared.exception);
  std::destroy_at(&shared);
  if (exception) std::rethrow_exception(exception);
}

void Job::RunOn(Scheduler& scheduler, std::size_t count) {
  Worker* const worker = Worker::OfTask();
  const std::uint8_t priority =
      worker ? worker->current->priority : TaskRecord().priority;
  Part& part = (new Part)->Assign(*this, 0, count, priority);
  shared.caller_is_thread = !worker;
  shared.unfinished.store(2, std::memory_order_relaxed);
  Pool& pool = Pool::Of(scheduler);
  pool.Submit(part);
  // A thread that fell asleep would take longer to wake than a short job takes.
  // But if a worker needs its processor, it soon hands that over.
  const auto is_done = [this] { return shared.unfinished == 1; };
  const auto patience = pool.leaves_a_processor() ? kTick : 2 * kStealDelay;
  if (!worker && !SpinUntil(is_done, patience)) YieldThread();
  Join();
}

bool Worker::StealFork(Worker& victim) {
  // Without memory, the work stays with its owner.
  std::unique_ptr<Part> part;
  if (!CallCatching([&] { part = std::make_unique<Part>(); }, [] {})) {
    return false;
  }
  bool is_stolen = false;
  victim.forks.Steal([&](Fork& fork, std::size_t begin, std::size_t end) {
    part->Assign(AddPart(fork), begin, end, victim.forks_priority.load());
    is_stolen = true;
  });
  if (!is_stolen) return false;
  TraceSteal(victim, 1);
  part->migratable = pool_.all_migratable();
  MakeReady(*part.release());
  return true;
}

// The newest is spawned first, so that one worker keeps the order of a serial
// program, and thieves get the oldest.
void Worker::SpawnForks() {
  for (Fork* fork = forks.RemoveAll(); fork; fork = fork->older) {
    fork->is_removed = true;
    std::size_t begin = 0, end = fork->is_taken ? 0 : 1;
    if (fork->is_loop) {
      auto& loop = static_cast<RangeFork&>(*fork);
      end = loop.end.load(std::memory_order_relaxed);
      begin = std::min(loop.claimed.load(std::memory_order_relaxed), end) -
              static_cast<std::size_t>(std::exchange(loop.kept, {}));
    }
    if (begin == end) continue;
    Job& job = AddPart(*fork);
    const auto spawn = [&] {
      pool_.Submit((new Part)->Assign(job, begin, end, current->priority));
    };
    // The count cannot reach zero here, since this task has a share in it.
    const auto fail = [&] {
      job.KeepException();
      --job.shared.unfinished;
    };
    CallCatching(spawn, fail);
  }
}

// Spawning them at the end of every time slice would give a long loop ever more
// tasks, each with a stack.
void Worker::GiveWayAndKeepForks() {
  const PinScope pin(*current);
  Fork* const kept = forks.RemoveAll();
  GiveWay();
  forks_priority.store(current->priority, std::memory_order_relaxed);
  forks.Restore(kept);
  pool_.NotifyNewWork();
}

}  // namespace weft::internal
