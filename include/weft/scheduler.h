// Many tasks on few threads.
//
//   weft::Scheduler pool({.threads = 2});
//   weft::Task<int> task = pool.Spawn([] {
//     weft::this_fiber::Reschedule();
//     return 1;
//   });
//   task.Join();
//
// A task gets its stack when it starts. Until then any worker may take it;
// afterwards it stays on its thread, unless it is migratable.

#ifndef WEFT_SCHEDULER_H_
#define WEFT_SCHEDULER_H_

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <stop_token>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/fiber.h"
#include "weft/internal/task_closure.h"
#include "weft/internal/task_state.h"
#include "weft/internal/waiter.h"
#include "weft/stack.h"
#include "weft/task.h"        // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

// A worker that has not switched tasks for a long time, while tasks wait for
// it. The texts last as long as the call that gets them.
struct StuckWorker {
  std::size_t worker = 0;  // Its index, or Scheduler::kLentWorker.
  std::string_view task_name = {};
  // A line for each call that the task is inside of, or one that says why there
  // are none.
  std::string_view backtrace = {};
};

struct SchedulerOptions {
  static constexpr std::size_t kMostThreads = 4096;

  // Zero means one for each processor that the calling thread may use, by its
  // affinity and its cgroup's quota.
  std::size_t threads = 0;
  std::size_t stack_size = Stack::kDefaultSize;
  // The most calls of RunBlocking that run at once. At least 1.
  std::size_t blocking_threads = 64;
  // Gets, on any thread, the failure of a task that nobody joined. It must not
  // throw. Without it, the failure is written to standard error.
  std::function<void(std::string_view task_name, std::exception_ptr)>
      on_unjoined_failure = nullptr;
  // Makes every task migratable. See TaskOptions.
  bool migratable = false;
  // A worker that is stuck in one task for this long, while others wait for it,
  // is reported once. Zero turns that off, and saves a thread.
  std::chrono::milliseconds stuck_limit{1000};
  // Gets that report, on a thread that runs no tasks. It must not throw.
  // Without it, the report is written to standard error.
  std::function<void(const StuckWorker&)> on_stuck_worker = nullptr;
};

// A worker runs its tasks of a higher priority first. Each lower one still gets
// to run a task every 10 ms.
enum class Priority : std::uint8_t { kLow, kNormal, kHigh };

struct TaskOptions {
  std::size_t stack_size = 0;  // Zero means the scheduler's.
  std::string_view name = {};  // Copied.
  // Lets the task change threads wherever it waits. Compilers keep the address
  // of a thread_local, errno included, across calls: such a task must use none
  // on both sides of a wait.
  bool migratable = false;
  // The index of the worker that starts it, or Scheduler::kLentWorker. No other
  // will.
  std::optional<std::size_t> worker = std::nullopt;
  Priority priority = Priority::kNormal;
};

template <typename Function>
concept TaskBody = std::invocable<std::decay_t<Function>> ||
                   internal::TakesStopToken<std::decay_t<Function>>;

namespace internal {
class Pool;
WEFT_API PendingSwitch BeginReschedule() noexcept;
WEFT_API WaitStatus Sleep(const WaitLimit& limit);
}  // namespace internal

class WEFT_API Scheduler {
 public:
  using Options = SchedulerOptions;

  // The worker that has no thread of its own, and runs only inside Lend.
  static constexpr std::size_t kLentWorker = SIZE_MAX;

  // Starts the threads. Throws std::system_error.
  explicit Scheduler(const Options& options = {});
  // The same, but a failure sets `error` and gives null.
  static std::unique_ptr<Scheduler> TryCreate(const Options& options,
                                              std::error_code& error);

  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  // Waits for all tasks, including those that they spawn meanwhile. During
  // exit(), it leaves behind those that do not end.
  ~Scheduler();

  // Queues `function`, which takes nothing or a std::stop_token. From any
  // thread or task.
  template <TaskBody Function>
  auto Spawn(Function&& function) {
    auto* task = NewTask(std::forward<Function>(function), nullptr);
    return HandleOf(task, Submit(*task));
  }

  template <TaskBody Function>
  auto Spawn(Function&& function, const TaskOptions& options) {
    auto* task = NewTask(std::forward<Function>(function), ExtrasFor(options));
    return HandleOf(task, Submit(*task, options));
  }

  // Runs `function` as a task on the calling thread, and gives its result.
  // Whenever it waits, the thread runs the other tasks of kLentWorker. This is
  // for work that must be on a particular thread, such as the main one.
  template <TaskBody Function>
  decltype(auto) Lend(Function&& function) {
    auto task =
        Spawn(std::forward<Function>(function), {.worker = kLentWorker});
    LendUntilDone(*task.state());
    return task.Join();
  }

  std::size_t threads() const noexcept;

  // Begins a new trace of tasks, waits and steals, which keeps the newest
  // events that fit `bytes`. Fails if that is under 128 for each thread and one
  // more, or cannot be allocated.
  std::error_code StartTrace(std::size_t bytes = 64 << 20) noexcept;
  // Ends the trace, and writes it as JSON that Perfetto opens.
  void StopTrace(std::ostream& out);

  // The scheduler of the calling task, or null.
  static Scheduler* Current() noexcept;

 private:
  friend class TaskGroup;
  friend class internal::Pool;

  using Extras = std::unique_ptr<internal::TaskExtras>;

  explicit Scheduler(std::unique_ptr<internal::Pool> pool) noexcept;

  template <typename Function>
  WEFT_ALWAYS_INLINE static auto* NewTask(Function&& function, Extras extras) {
    if constexpr (internal::TakesStopToken<std::decay_t<Function>>) {
      if (!extras) extras = std::make_unique<internal::TaskExtras>();
      extras->stop = std::stop_source();
    }
    auto* task = new internal::TaskClosure<std::decay_t<Function>>(
        std::in_place, std::forward<Function>(function));
    task->extras = std::move(extras);
    return task;
  }

  template <typename T>
  static Task<T> HandleOf(internal::TaskResult<T>* task,
                          int exceptions) noexcept {
    return Task<T>(task, exceptions);
  }

  static Extras ExtrasFor(const TaskOptions& options);
  // Both give the number of exceptions that are unwinding the caller's stack,
  // up to kMostCountedExceptions.
  int Submit(internal::TaskState& task) noexcept;
  int Submit(internal::TaskState& task, const TaskOptions& options) noexcept;
  void LendUntilDone(const internal::TaskState& task) noexcept;

  // Owned, but not by a unique_ptr: tasks may still call Spawn while the
  // destructor waits for them.
  internal::Pool* const pool_;
  const bool all_migratable_;
};

// While one exists, a task that waits or reschedules stops the process. Put one
// beside a std::mutex lock, under which a wait could deadlock the worker.
class WEFT_API NoSuspendScope {
 public:
  NoSuspendScope() noexcept;
  NoSuspendScope(const NoSuspendScope&) = delete;
  NoSuspendScope& operator=(const NoSuspendScope&) = delete;
  ~NoSuspendScope();
};

// Outside a task, these act on the thread.
namespace this_fiber {

// Lets the other tasks of this worker run.
WEFT_ALWAYS_INLINE void Reschedule() noexcept {
  internal::Perform(internal::BeginReschedule());
}

// Reschedules if the task has kept its worker for a tenth of a millisecond, and
// no NoSuspendScope forbids it. Cheap enough for every step of a long loop.
WEFT_ALWAYS_INLINE void RescheduleIfDue() noexcept {
  internal::RescheduleIfDue(/*free_checks=*/0);
}

// Both give false if `stop` ended the sleep.
template <typename Rep, typename Period>
bool SleepFor(std::chrono::duration<Rep, Period> time,
              std::stop_token stop = {}) {
  return internal::Sleep({time, std::move(stop)}) == WaitStatus::kTimedOut;
}

template <typename Clock, typename Duration>
bool SleepUntil(std::chrono::time_point<Clock, Duration> time,
                const std::stop_token& stop = {}) {
  do {
    if (internal::Sleep({time, stop}) != WaitStatus::kTimedOut) return false;
  } while (!Clock::is_steady && Clock::now() < time);
  return true;
}

// Which of its scheduler's workers runs the calling task, if it is one.
WEFT_API std::optional<std::size_t> WorkerIndex() noexcept;

}  // namespace this_fiber
}  // namespace weft

#endif  // WEFT_SCHEDULER_H_
