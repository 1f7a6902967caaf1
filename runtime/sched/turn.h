// The part of a round in which a worker serves its stealable queues.
// worker_pick.cc explains the order.

#ifndef WEFT_RUNTIME_SCHED_TURN_H_
#define WEFT_RUNTIME_SCHED_TURN_H_

#include <algorithm>
#include <cstddef>

#include "runtime/sched/policy.h"
#include "runtime/wait/clock.h"

namespace weft::internal {

class Turn {
 public:
  // In the order in which a turn goes through them.
  enum class Stage { kNone, kQueued, kResuming, kStarting, kOverdue };

  Stage stage() const { return stage_; }

  void Queue() { stage_ = Stage::kQueued; }

  // Tasks that become ready from now on wait for the next turn.
  void BeginResuming(std::size_t ready) {
    stage_ = Stage::kResuming;
    resumes_left_ = ready;
  }
  // Counts a task that is to resume, or gives false if all have.
  bool AdmitResume() {
    if (resumes_left_ == 0) return false;
    --resumes_left_;
    return true;
  }

  void BeginStarting() {
    stage_ = Stage::kStarting;
    subtrees_ = added_stacks_ = 0;
    first_tick_ = kNever;
  }
  // Counts a task that is to start, or gives false if the turn is over.
  // `is_related`: it is the first child or next sibling of the last to stop.
  // `adds_stack`: that one keeps its stack, and this is no child of it.
  bool AdmitStart(bool is_related, bool adds_stack) {
    if (stage_ == Stage::kOverdue) return false;
    const bool enters_subtree = !is_related || subtrees_ == 0;
    if (enters_subtree && ++subtrees_ > kSubtreesPerTurn) return false;
    return !adds_stack || ++added_stacks_ <= kWaitingStartsPerTurn;
  }

  // For each tick. Ends a turn that has kept the ready tasks waiting for long.
  void EndIfLong(Clock::time_point now) {
    if (stage_ != Stage::kStarting) return;
    first_tick_ = std::min(first_tick_, now);
    if (now - first_tick_ > kLongTask) stage_ = Stage::kOverdue;
  }

  void End() { stage_ = Stage::kNone; }

 private:
  Stage stage_ = Stage::kNone;
  int subtrees_ = 0;
  int added_stacks_ = 0;
  std::size_t resumes_left_ = 0;
  Clock::time_point first_tick_ = kNever;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_SCHED_TURN_H_
