"""What relacy_test.py takes out of the library, one at a time, to see that it is noticed."""

from dataclasses import dataclass

RELAXED = "std::memory_order_relaxed"


@dataclass(frozen=True)
class Protection:
    name: str
    scenario: str  # The one that must fail without it.
    file: str
    code: str  # Found once in the file. The expression between « and » is the protection.
    instead: str | None = None  # What takes its place. None leaves it out.


PROTECTIONS = [
    Protection(
        "the release of a lock",
        "wait",
        "include/weft/internal/spin_lock.h",
        "held_.store(0, «std::memory_order_release»)",
        RELAXED,
    ),
    Protection(
        "an atomic claim",
        "wait",
        "include/weft/internal/waiter.h",
        "if («limit») return ClaimAtomically",
        "nullptr",
    ),
    Protection(
        "the wait for a late waker's signal",
        "wait",
        "runtime/wait/wait_thread.cc",
        "if (!waiter.Claim(status)) «event.WaitForSignal()»",
    ),
    Protection(
        "the order in which a waker finds the event",
        "wait",
        "runtime/wait/wait_thread.cc",
        "«waiter.event.exchange(&waiter)»",
        f"waiter.event.exchange(&waiter, {RELAXED})",
    ),
    Protection(
        "the cancelling of a timer",
        "timer",
        "conformance/scheduling/wait_scenarios.cc",
        "«timers_.Cancel(task_)»",
    ),
    Protection(
        "the release of an owner's task",
        "shared_queue",
        "runtime/sched/shared_queue.h",
        "oldest_.store(&task, «std::memory_order_release»)",
        RELAXED,
    ),
    Protection(
        "the acquiring of that task",
        "shared_queue",
        "runtime/sched/shared_queue.h",
        "task = oldest_.load(«std::memory_order_acquire»)",
        RELAXED,
    ),
    Protection(
        "the lock of spawned tasks",
        "spawn_stack",
        "runtime/sched/biased_lock.h",
        "is_biased_(«lock.EnterIfBiased()»)",
        "(lock.EnterIfBiased() || (lock.LeaveBiased(), true))",
    ),
    Protection(
        "the fence that revokes a bias",
        "spawn_stack",
        "runtime/sched/biased_lock.cc",
        "if (!«FenceSystem::FenceAllThreads()») return false",
        "true",
    ),
    Protection(
        "the wait for an owner that is inside",
        "spawn_stack",
        "runtime/sched/biased_lock.cc",
        "«steps_.load(std::memory_order_acquire) % kStepsPerUse != 0»",
        "false",
    ),
    Protection(
        "the revoking of a bias for a lone task",
        "shared_queue",
        "runtime/sched/shared_queue.h",
        "&& «lock_.Revoke()»)",
        "true",
    ),
    Protection(
        "the release of a spawned task",
        "spawn_stack",
        "runtime/sched/spawn_stack.h",
        "top_.store(top + 1, «std::memory_order_release»)",
        RELAXED,
    ),
    Protection(
        "the acquiring of an emptied slot",
        "full_spawn_stack",
        "runtime/sched/spawn_stack.h",
        "top - bottom_.load(«std::memory_order_acquire»)",
        RELAXED,
    ),
    Protection(
        "the worker's wait for a late signal",
        "inbox",
        "runtime/sched/inbox.h",
        "if (!Change(kAsleep, kEmpty)) «event_->WaitForSignal()»",
    ),
    Protection(
        "the acquiring of posted tasks",
        "inbox",
        "runtime/sched/inbox.h",
        "«word_.exchange(kEmpty)»",
        f"word_.exchange(kEmpty, {RELAXED})",
    ),
    Protection(
        "the order in which a spinning task is woken",
        "spinning",
        "runtime/sched/spinning_waiter.h",
        "exchange(nullptr, «std::memory_order_acq_rel»)",
        RELAXED,
    ),
    Protection(
        "the order of asking for a wake-up",
        "outside_work",
        "runtime/sched/idle_workers.h",
        "«wake_needed_.store(needed)»",
        "wake_needed_.store(needed, std::memory_order_release)",
    ),
    Protection(
        "the look at a queue's lock",
        "outside_work",
        "runtime/sched/shared_queue.h",
        "return «lock_.held()» || size() > 0",
        "false",
    ),
    Protection(
        "the last look before sleeping",
        "pool",
        "runtime/sched/pool.cc",
        "return !finished() && «!MayHaveStealable()»",
        "true",
    ),
    Protection(
        "the wait for calls from outside",
        "pool",
        "runtime/sched/pool.cc",
        "«outside_calls_ > 0»",
        "false",
    ),
    Protection(
        "the watcher",
        "offered_work",
        "runtime/sched/idle_workers.h",
        "if («!watcher_ && any_busy») watcher_ = &worker",
        "false",
    ),
    Protection(
        "the thief's fence on every thread",
        "forks",
        "include/weft/internal/fork_list.h",
        "|| «System::FenceAllThreads()»)",
        "true",
    ),
    Protection(
        "the owner's wait for a thief",
        "forks_when_the_fence_fails",
        "include/weft/internal/fork_list.h",
        "«state_.load(std::memory_order_acquire) & kAcknowledged»; ++round",
        "0U",
    ),
    Protection(
        "the owner's own fence",
        "forks_with_owner_fences",
        "include/weft/internal/fork_list.h",
        "void MeetThiefSlowly() noexcept { «System::Fence()»",
    ),
    Protection(
        "the release of a fork",
        "forks",
        "include/weft/internal/fork_list.h",
        "newest_.store(&fork, «std::memory_order_release»)",
        RELAXED,
    ),
]
