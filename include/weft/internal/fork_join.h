// What weft/parallel.h runs inline: work that nobody steals.
//
// A worker's ForkList holds the forks of its running task. A fork leaves it in
// one of three ways:
//
//   - Its owner pops it and does the work, as a plain call.
//   - An idle worker steals it, or half of a loop, and runs that as a new task.
//   - Its owner is about to wait, and first makes tasks of all its forks. So a
//     waiting body holds up no other, and the list is empty at every switch.
//
// Such a task is a part of the Job, whose caller waits for all the parts.

#ifndef WEFT_INTERNAL_FORK_JOIN_H_
#define WEFT_INTERNAL_FORK_JOIN_H_

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <type_traits>

#include "weft/arch/arch.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fork_list.h"
#include "weft/internal/outcome.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"

namespace weft {
class Scheduler;
}  // namespace weft

namespace weft::internal {

// How a thief stands in for the fence that an owner leaves out. fork_list.h
// describes the members.
struct FenceSystem {
  // Together, they cost about as much as one FenceAllThreads.
  static constexpr unsigned kOwnerFenceCount = 1024;

  WEFT_ALWAYS_INLINE static void CompilerFence() noexcept {
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  WEFT_API static void Fence() noexcept;
  WEFT_API static bool CanFenceAllThreads() noexcept;
  static bool FenceAllThreads() noexcept;
  template <typename Condition>
  static bool AwaitBriefly(Condition condition) noexcept;
  WEFT_API static void BackOff(unsigned round) noexcept;

  // Tries FenceAllThreads, unless that is known to work.
  WEFT_API static bool Prepare() noexcept;
};
using ForkList = BasicForkList<FenceSystem>;

// Prepare takes milliseconds once a process has several threads. So a template
// that forks names this variable, which is initialized as the program starts.
template <typename User>
inline const bool kIsPreparedForForks = FenceSystem::Prepare();

// The part of a worker that forks use.
struct ForkingWorker : WorkerBase {
  WEFT_ALWAYS_INLINE void Push(Fork& fork) noexcept {
    if (!forks.newest()) {
      forks_priority.store(current->priority, std::memory_order_relaxed);
    }
    if (!forks.Push(fork)) return;
    // Or a task that makes one call after another would never give way. With a
    // fork in the list, it stays on this worker.
    if (!fork.older) RescheduleIfDue();
    if (wake_needed->load(std::memory_order_relaxed)) [[unlikely]] {
      WakeThief();
    }
  }

  // False if other tasks do the fork's work, or the rest of it. The caller may
  // have moved to another worker since Push.
  WEFT_ALWAYS_INLINE bool Pop(Fork& fork) noexcept {
    if (forks.newest() == &fork) [[likely]] {
      return forks.Pop(fork);
    }
    if (!fork.is_removed) DieOfMisplacedJoin();
    return false;
  }

  // From any thread. A hint.
  bool HasForksOf(int priority) const noexcept {
    return forks.MayHaveWork() &&
           forks_priority.load(std::memory_order_relaxed) == priority;
  }

  WEFT_API WEFT_COLD void WakeThief() noexcept;
  [[noreturn]] WEFT_API WEFT_COLD static void DieOfMisplacedJoin() noexcept;

  // Null if the forks of its tasks are not to be run here.
  const Scheduler* scheduler = nullptr;
  const std::atomic<bool>* wake_needed = nullptr;
  bool has_thieves = false;
  // Idle workers keep reading these two.
  alignas(64) ForkList forks;
  std::atomic<std::uint8_t> forks_priority = 0;

 protected:
  ~ForkingWorker() = default;
};

// The caller's worker, if the caller is a task of `pool`. A fiber inside a task
// does not count, since it could be suspended without the worker's knowledge.
WEFT_ALWAYS_INLINE ForkingWorker* WorkerForForks(
    const Scheduler& pool) noexcept {
  auto* worker = static_cast<ForkingWorker*>(CurrentWorker());
  return worker && worker->scheduler == &pool &&
                 RunningSlot()->kind == FiberKind::kTask
             ? worker
             : nullptr;
}

// One parallel call.
struct Job {
  // Does the work from `begin` to `end`.
  using Run = void (*)(Job& job, std::size_t begin, std::size_t end);

  // What the caller and the parts tell each other.
  struct Shared {
    // The parts that have not ended, and one for the caller until it waits.
    std::atomic<std::size_t> unfinished = 1;
    std::atomic<bool> is_stopped = false;  // No more work is to begin.
    std::atomic<bool> has_failed = false;
    bool caller_is_thread = false;  // And not a task.
    std::exception_ptr exception;   // The first.
    Waiter* caller = nullptr;
  };

  WEFT_ALWAYS_INLINE explicit Job(Run function) noexcept
      : run(function), fp(arch::CurrentFpControl()) {}
  WEFT_ALWAYS_INLINE ~Job() {}

  // For the handler of CallCatching. Also stops the job.
  WEFT_API WEFT_COLD void KeepException() noexcept;
  // Waits for the parts, destroys `shared`, and throws the first exception.
  WEFT_API void Join();
  // Has the pool do all the work, and joins. `shared` must exist.
  WEFT_API void RunOn(Scheduler& pool, std::size_t count);

  const Run run;
  arch::FpControl fp;  // The caller's, under which the parts run too.
  union {
    Shared shared;  // For a CallFork, made by whoever takes it.
  };
};

// A function that may be called in parallel with what its caller does next.
struct CallFork : Fork, Job {
  using Job::Job;
};

// A part of a loop. Its owner claims a few indices at a time, so that the
// compiler can treat a small body as it does in any other loop.
struct RangeFork : LoopFork {
  // An enumeration, so that a body's own stores cannot be thought to change it.
  enum class Count : std::size_t {};

  Job* job;
  // How many claimed indices have not begun. A body that waits gives them up.
  Count kept;
};

template <typename Function>
struct CallForkOf : CallFork {
  WEFT_ALWAYS_INLINE explicit CallForkOf(Function& callee) noexcept
      : CallFork(Call), function(callee) {}

  static void Call(Job& job, std::size_t, std::size_t) {
    std::invoke(static_cast<CallForkOf&>(job).function);
  }

  Function& function;
};

// Calls `first`, and then `second` unless another task does.
template <typename First, typename Second>
WEFT_ALWAYS_INLINE void ForkAndJoin(ForkingWorker& worker, First& first,
                                    Second& second) {
  CallForkOf<Second> fork(second);
  worker.Push(fork);
#ifdef __cpp_exceptions
  try {
    std::invoke(first);
  } catch (...) {
    if (worker.Pop(fork)) throw;
    fork.KeepException();
    fork.Join();
  }
#else
  std::invoke(first);
#endif
  if (worker.Pop(fork)) [[likely]] {
    std::invoke(second);
  } else {
    fork.Join();
  }
}

// The most indices that a worker claims at once, out of `count`. Enough to hide
// the cost of claiming, yet little of the whole, since they cannot be stolen.
constexpr std::size_t LargestClaim(std::size_t count) noexcept {
  return std::bit_floor(std::clamp<std::size_t>(count / 64, 1, 2048));
}

// Calls visit(first + offset) for the offsets from `next` to `end`, in order,
// until it gives false or other tasks have all that is left.
template <typename Index, typename Visit>
WEFT_ALWAYS_INLINE void VisitRange(Job& job, Index first, std::size_t next,
                                   std::size_t end, Visit visit) {
  using Count = RangeFork::Count;
  auto& worker = *static_cast<ForkingWorker*>(CurrentWorker());
  // Claims start small, in case the loop is short and its bodies are long.
  std::size_t claim = worker.has_thieves ? 1 : end - next;
  std::size_t largest_claim = LargestClaim(end - next);

  RangeFork loop;
  loop.is_loop = true;
  loop.claimed.store(next + claim, std::memory_order_relaxed);
  loop.end.store(end, std::memory_order_relaxed);
  loop.job = &job;
  worker.Push(loop);
  const auto pop = [&worker](Fork* fork) { worker.Pop(*fork); };
  const std::unique_ptr<Fork, decltype(pop)> pop_at_exit(&loop, pop);

  for (;;) {
    auto index = static_cast<Index>(
        static_cast<std::make_unsigned_t<Index>>(first) + next);
    loop.kept = static_cast<Count>(claim);
    do {
      loop.kept = static_cast<Count>(static_cast<std::size_t>(loop.kept) - 1);
      if (!visit(index++)) return;
    } while (loop.kept != Count());

    next += claim;
    if (next == end || loop.is_removed ||
        job.shared.is_stopped.load(std::memory_order_relaxed)) {
      return;
    }
    // They shrink again near the end, so that the workers finish together.
    claim = (std::min)({2 * claim, largest_claim, (end - next - 1) / 8 + 1});
    const std::size_t new_end = worker.forks.Claim(loop, next + claim);
    if (new_end != end) [[unlikely]] {
      end = new_end;
      if (next == end) return;
      claim = (std::min)(claim, end - next);
      largest_claim = LargestClaim(end - next);
    }
  }
}

// A job whose work is part(job, begin, end).
template <typename Part>
struct JobOf : Job {
  explicit JobOf(Part& callee) noexcept : Job(Call), part(callee) {
    std::construct_at(&shared);
  }

  static void Call(Job& job, std::size_t begin, std::size_t end) {
    static_cast<JobOf&>(job).part(job, begin, end);
  }

  Part& part;
};

// Has `part` called for pieces that together cover 0 to `count`.
template <typename Part>
void RunJob(Scheduler& pool, std::size_t count, Part part) {
  static_cast<void>(kIsPreparedForForks<std::conditional_t<true, void, Part>>);
  if (count == 0) return;
  JobOf<Part> job(part);
  if (!WorkerForForks(pool)) return job.RunOn(pool, count);
  CallCatching([&] { job.Call(job, 0, count); }, [&] { job.KeepException(); });
  job.Join();
}

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FORK_JOIN_H_
