// Which task a worker runs next.
//
// Ready tasks go round in order. Once in each round comes the turn of the
// stealable queues: it resumes the migratable tasks that were ready, then
// starts new tasks until too many of them have blocked or it has taken too
// long.

#include "runtime/sched/worker_pick.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <span>
#include <utility>

#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "weft/internal/task_record.h"

namespace weft::internal {
namespace {

using std::chrono::microseconds;

// Each start that blocks holds a stack, so a turn makes few of them.
constexpr int kBlockedStartsPerTurn = 64;
constexpr microseconds kTurnTime{1000};

// Going depth first passes older tasks by. The oldest are started after this
// many tasks that ended just after spawning another, and at intervals by
// RunMaintenance.
constexpr unsigned kSpawningEndsPerAging = 16;

// How many more started tasks a worker holds than an idle one before it gives
// new ones away. A parent and two children that talk stay together.
constexpr std::ptrdiff_t kTolerableExcess = 2;

}  // namespace

Worker::Worker(Pool& pool, std::size_t index, bool alone)
    : pool_(pool),
      index_(index),
      neighbour_(index),
      spawned_(!alone),
      accepted_(!alone),
      migratable_(!alone) {}

Worker::~Worker() {
  for (FreeRecord* list : free_records) {
    while (list) ::operator delete(std::exchange(list, list->next));
  }
}

bool Worker::HasQueued() const {
  return spawned_.size() + accepted_.size() + migratable_.size() +
             pool_.injected().size() >
         0;
}

bool Worker::MayHaveStealable() const {
  return spawned_.MayHaveTasks() || accepted_.MayHaveTasks() ||
         migratable_.MayHaveTasks();
}

TaskRecord* Worker::PickInTurn(Cause cause) {
  for (;;) {
    if (turn_state_ != Turn::kOpen) {
      turn_state_ = Turn::kOpen;
      turn_resumes_ = migratable_.size();
      turn_starts_ = kBlockedStartsPerTurn;
      turn_time_ = kTurnTime;
    }
    if (turn_resumes_ > 0) {
      --turn_resumes_;
      if (TaskRecord* task = migratable_.PopOldest()) return task;
    }
    if (cause == Cause::kEnd ? turn_time_.count() > 0 : turn_starts_-- > 0) {
      while (TaskRecord* task = PopUnstarted(cause)) {
        if (cause == Cause::kEnd || !PlaceElsewhere(*task, cause)) return task;
      }
    }
    PopReady();
    turn_state_ = Turn::kNone;
    if (HasQueued()) QueueTurn();
    if (ready_ != &turn_) return PopReady();
  }
}

WEFT_ALWAYS_INLINE TaskRecord* Worker::PopUnstarted(Cause cause) {
  const auto pop_accepted = [this] {
    TaskRecord* task = accepted_.PopOldest();
    return task ? task : TakeFrom(pool_.injected(), pool_.workers().size());
  };
  if (std::exchange(accepted_is_aged_, false)) {
    if (TaskRecord* task = pop_accepted()) return task;
  }
  bool aged = std::exchange(spawned_is_aged_, false);
  if (!aged && cause == Cause::kEnd && spawned_.has_new_run() &&
      ++spawning_ends_ % kSpawningEndsPerAging == 0) {
    aged = accepted_is_aged_ = true;
  }
  TaskRecord* task = aged ? spawned_.PopOldest() : spawned_.PopLatestRun();
  return task ? task : pop_accepted();
}

TaskRecord* Worker::TakeFrom(TaskQueue& source, std::size_t parts) {
  std::array<TaskRecord*, 128> room;
  const std::span<TaskRecord*> tasks = source.PopOldest(room, parts);
  if (tasks.empty()) return nullptr;
  if (tasks.size() > 1) {
    (tasks[0]->fiber ? migratable_ : accepted_).Push(tasks.subspan(1));
    QueueTurn();
    pool_.NotifyNewWork();
  }
  last_steal_size_ = tasks.size();
  return tasks[0];
}

// Sends an unstarted task to a worker with fewer tasks, and gives whether it
// did. A started task keeps its thread, so this is the only chance to spread
// tasks that live long. A task that reschedules is assumed to be computing, so
// its worker tolerates no excess at all.
bool Worker::PlaceElsewhere(TaskRecord& task, Cause cause) {
  const auto workers = pool_.workers();
  if (workers.size() == 1 || task.placed || task.migratable) return false;
  do {
    if (++neighbour_ == workers.size()) neighbour_ = 0;
  } while (neighbour_ == index_);
  Worker& other = *workers[neighbour_];
  const bool busy = cause == Cause::kReschedule;
  if (!busy && !other.inbox_.idle()) return false;
  const std::ptrdiff_t excess =
      pinned_count_.get() - other.pinned_count_.get() -
      static_cast<std::ptrdiff_t>(other.accepted_.size());
  if (excess <= (busy ? 0 : kTolerableExcess)) return false;
  task.placed = true;
  other.accepted_.Push(&task);
  other.Wake();
  pool_.NotifyNewWork();
  return true;
}

void Worker::Offer(TaskQueue& queue, TaskRecord& task) noexcept {
  queue.Push(&task);
  QueueTurn();
  pool_.NotifyNewWork();
}

void Worker::PostMigratable(TaskRecord& task) {
  pool_.BeginOutsideCall();
  migratable_.Push(&task);
  Wake();
  pool_.NotifyNewWork();
  pool_.EndOutsideCall();
}

}  // namespace weft::internal
