// The numbers of the scheduling policy, which docs/architecture.md explains.

#ifndef WEFT_RUNTIME_SCHED_POLICY_H_
#define WEFT_RUNTIME_SCHED_POLICY_H_

#include <chrono>

namespace weft::internal {

// About what sleeping and being woken takes. A busy worker looks at its timers
// and descriptors this often, a time slice is this long, and an idle worker
// spins for half of it.
inline constexpr std::chrono::microseconds kTick{100};

// How long work waits for a particular worker. One that has not looked at the
// clock for this long is taken to be in a long task.
inline constexpr std::chrono::microseconds kLongTask{1000};

// Work that is passed over, for its priority or to save stacks, runs this
// often.
inline constexpr std::chrono::microseconds kAgingPeriod{10'000};

// That period doubles for each so many stacks that such starts have cost.
inline constexpr int kStacksPerDoubling = 32;

// A turn enters this many subtrees. The second is for the siblings of a task
// that spawns a new family in every round.
inline constexpr int kSubtreesPerTurn = 2;

// A task that waits holds a stack, so a turn starts only this many of them,
// apart from their children.
inline constexpr int kWaitingStartsPerTurn = 8;

// An owner gets this long to run a task itself, while its data is in cache.
inline constexpr std::chrono::microseconds kStealDelay{4};

// The same for a fork, which its owner gets to without a switch. A thief also
// waits this long for the owner to notice it, before it calls the system.
inline constexpr std::chrono::microseconds kForkStealDelay{1};

// What moving a task to another processor costs. Shorter tasks are not worth
// stealing.
inline constexpr std::chrono::nanoseconds kMigrationCost{150};

// A worker that takes this many tasks from a queue in one tick goes on without
// the queue's lock, at the cost of the next thief. See biased_lock.h.
inline constexpr unsigned kUsesPerTickForBias = 256;

// Reading the clock costs more than a switch, so a worker counts switches in
// between. Tasks that have been quick may turn slow, and a timer is then late
// by at most the second number of them.
inline constexpr int kMostPicksPerTick = 128;
inline constexpr int kMostPicksPerTickWithTimers = 8;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_POLICY_H_
