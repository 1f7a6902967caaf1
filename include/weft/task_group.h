// Tasks that end together, and never outlive the scope that they belong to.
//
//   weft::TaskGroup group(pool, 5s);
//   for (const Url& url : urls) {
//     group.Spawn([&url](std::stop_token stop) { Fetch(url, stop); });
//   }
//   group.Wait();
//
// The first task that fails stops the others, and Wait rethrows its exception.
// To stop a task is to ask it, through its token: every function still runs.
//
// Declare a group after its scheduler, and after what its tasks use.

#ifndef WEFT_TASK_GROUP_H_
#define WEFT_TASK_GROUP_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/countdown.h"
#include "weft/internal/outcome.h"
#include "weft/internal/task_closure.h"
#include "weft/internal/task_state.h"
#include "weft/scheduler.h"   // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

class WEFT_API TaskGroup {
 public:
  // Reaching `limit` stops the tasks, whether or not anyone is in Wait. Throws
  // std::bad_alloc.
  explicit TaskGroup(Scheduler& scheduler, const WaitLimit& limit = {});

  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  // Stops the tasks that are left, and waits for them. A failure that Wait has
  // not rethrown goes to the scheduler's on_unjoined_failure. As with Wait, the
  // caller must not be one of the tasks.
  ~TaskGroup();

  // Queues `function`, which takes nothing or a std::stop_token. From any
  // thread or task, those of the group included. Throws std::bad_alloc.
  template <TaskBody Function>
  void Spawn(Function&& function) {
    Submit(*NewMember(std::forward<Function>(function)));
  }
  template <TaskBody Function>
  void Spawn(Function&& function, const TaskOptions& options) {
    auto extras = Scheduler::ExtrasFor(options);
    Member* member = NewMember(std::forward<Function>(function));
    member->extras = std::move(extras);
    Submit(*member, options, tasks_);
  }

  // Waits until all tasks have ended, and rethrows the first failure. Gives kOk
  // if none was asked to stop before it ended, and otherwise kTimedOut for the
  // deadline or kCancelled. A call from one of those tasks stops the process.
  WaitStatus Wait();
  // The same, but a task that got no stack sets `error` instead of throwing.
  WaitStatus Wait(std::error_code& error);

  // Stops the tasks, and for good: later ones start with a stopped token.
  void RequestStop() noexcept { Stop(WaitStatus::kCancelled); }
  const std::stop_token& stop_token() const noexcept { return token_; }

 private:
  // A task with no handle. It counts as running until its record is destroyed.
  class WEFT_API Member : public internal::TaskResult<void> {
   public:
    explicit Member(TaskGroup& owner) noexcept : group(owner) {
      in_group = true;
    }
    ~Member() override;

    bool PassFailureOn() noexcept override;

    TaskGroup& group;
    internal::Countdown* counted_in = nullptr;
  };

  template <typename Function>
  class Closure final : public Member {
   public:
    template <typename Argument>
    Closure(TaskGroup& owner, Argument&& function)
        : Member(owner), function_(std::forward<Argument>(function)) {}
    ~Closure() override {}

    void Run() noexcept override {
      internal::CallCatching(
          [this] {
            static_cast<void>(
                internal::CallAndDestroy(function_, Token{group}));
          },
          [this] { KeepException(); });
    }
    void DiscardFunction() noexcept override {
      std::destroy_at(std::addressof(function_));
    }

   private:
    union {
      Function function_;
    };
  };

  struct Token {
    const std::stop_token& operator()() const noexcept { return group.token_; }
    TaskGroup& group;
  };

  struct Stopper {
    void operator()() const noexcept { group->RequestStop(); }
    TaskGroup* group;
  };

  template <typename Function>
  WEFT_ALWAYS_INLINE Member* NewMember(Function&& function) {
    return new Closure<std::decay_t<Function>>(
        *this, std::forward<Function>(function));
  }
  void Submit(Member& member) noexcept;
  void Submit(Member& member, const TaskOptions& options,
              internal::Countdown& count) noexcept;
  void Stop(WaitStatus reason) noexcept;
  WaitStatus Await(std::error_code* error);
  bool AwaitAtExit() noexcept;
  static void RefuseCallerIn(const internal::Countdown& count,
                             const char* misuse) noexcept;

  Scheduler& scheduler_;
  // Most tasks come from it, and it counts them more cheaply. Null for a
  // thread.
  const internal::TaskRecord* const creator_;
  const WaitLimit::Clock::time_point deadline_;
  const std::uint16_t fork_generation_;
  std::stop_source stop_;
  const std::stop_token token_ = stop_.get_token();
  std::atomic<unsigned> reason_ = 0;  // The WaitStatus of the first Stop.
  // How many tasks have ended after that, and how many a Wait has told of.
  std::atomic<std::size_t> interrupted_ = 0;
  std::atomic<std::size_t> reported_ = 0;
  std::atomic<Member*> failed_ = nullptr;  // The group owns this record.
  internal::Countdown tasks_;
  internal::Countdown timers_;  // The task that sleeps until the deadline.
  std::optional<std::stop_callback<Stopper>> parent_;
};

}  // namespace weft

#endif  // WEFT_TASK_GROUP_H_
