// Every actor runs the same loop: report how it got control, wait until the
// next step belongs to its thread, and make that call. So the threads take
// turns, and a script means the same however they are scheduled.

#include "conformance/interpreter/interpreter.h"

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "conformance/interpreter/float_state.h"
#include "conformance/interpreter/guest.h"
#include "conformance/interpreter/library.h"
#include "conformance/interpreter/race.h"
#include "conformance/script/script.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {
namespace {

class Interpreter {
 public:
  Interpreter(const Script& script, const Library& library,
              const Listener& listener);

  void Run();
  void ServeFiber(ActorId self, uint64_t arg, uint64_t value);
  void ReportStop(const SceFiber* fiber, Word cause);

 private:
  void ServeThread(ActorId self);
  // Returns the thread of the step that has ended.
  ActorId Report(const Outcome& outcome);
  // Null once the run has ended.
  const Step* AwaitTurn(ActorId thread);
  Outcome Make(const Step& step);
  Outcome HoldRace(const Step& step);
  Outcome LeaveFiber(ActorId self);

  const Script& script_;
  const Library& library_;
  const Listener& listener_;
  Guest guest_;

  std::mutex mutex_;  // Never held across a call of the library.
  std::condition_variable turn_;
  std::atomic<size_t> next_ = 0;
  bool ended_ = false;
  // Owned here, as the rival may still be leaving when the step ends.
  std::deque<Race> races_;
  std::atomic<Race*> race_ = nullptr;
  ActorId rival_ = kNoActor;  // The thread that is yet to join the race.
};

Interpreter* current = nullptr;

// An entry per actor, so that a library that starts the wrong one is found out.
template <ActorId kSelf>
void WEFT_SCE_ABI Entry(uint64_t arg, uint64_t value) {
  current->ServeFiber(kSelf, arg, value);
}

template <ActorId... kIds>
constexpr auto MakeEntries(std::integer_sequence<ActorId, kIds...>) {
  return std::array<SceFiberEntry, sizeof...(kIds)>{&Entry<kIds>...};
}

constexpr auto kEntries = MakeEntries(
    std::make_integer_sequence<ActorId, kMaxFibers + kMaxThreads>());

Interpreter::Interpreter(const Script& script, const Library& library,
                         const Listener& listener)
    : script_(script),
      library_(library),
      listener_(listener),
      guest_(script, library, kEntries) {}

void Interpreter::Run() {
  std::vector<std::thread> workers;
  for (size_t id = kMainThread + 1; id < script_.actors.size(); ++id) {
    if (!script_.actors[id].is_thread) continue;
    workers.emplace_back([this, id] { ServeThread(static_cast<ActorId>(id)); });
  }
  ServeThread(kMainThread);
  for (std::thread& worker : workers) worker.join();
  guest_.FinalizeAll();
  SetRounding(Word::kNearest);
}

void Interpreter::ServeThread(ActorId self) {
  Guest::BecomeThread(self);
  while (const Step* step = AwaitTurn(self)) Report(Make(*step));
}

// Not inlined into each entry.
[[gnu::noinline]] void Interpreter::ServeFiber(ActorId self, uint64_t arg,
                                               uint64_t value) {
  Outcome outcome = {.kind = Outcome::Kind::kStarts, .actor = self};
  outcome.fields[Key::kArg] = Value::Number(arg);
  outcome.fields[Key::kValue] = Value::Number(value);
  for (;;) {
    if (Race* const race = race_) {
      race->Win();
      outcome = LeaveFiber(self);
      continue;
    }
    const Step* const step = AwaitTurn(Report(outcome));
    if (step != nullptr && step->verb == Verb::kReturn) return;
    if (step == nullptr) {
      LeaveFiber(self);
      return;
    }
    outcome = Make(*step);
  }
}

ActorId Interpreter::Report(const Outcome& outcome) {
  const std::lock_guard lock(mutex_);
  if (ended_) return kNoActor;
  const ActorId thread = script_.steps[next_].thread;
  ended_ = !listener_(outcome) || ++next_ == script_.steps.size();
  if (ended_ || script_.steps[next_].thread != thread) turn_.notify_all();
  return thread;
}

void Interpreter::ReportStop(const SceFiber* fiber, Word cause) {
  Outcome outcome = {.kind = Outcome::Kind::kStops,
                     .actor = guest_.memory().NameObject(fiber).actor()};
  outcome.fields[Key::kCause] = Value::Of(cause);
  Report(outcome);
}

const Step* Interpreter::AwaitTurn(ActorId thread) {
  std::unique_lock lock(mutex_);
  while (!ended_ && script_.steps[next_].thread != thread) {
    if (rival_ != thread) {
      turn_.wait(lock);
      continue;
    }
    rival_ = kNoActor;
    lock.unlock();
    race_.load()->Compete();
    lock.lock();
  }
  return ended_ ? nullptr : &script_.steps[next_];
}

Outcome Interpreter::Make(const Step& step) {
  if (!library_.CanMake(step.verb)) {
    return {.kind = Outcome::Kind::kNotExported};
  }
  if (step.verb == Verb::kRace) return HoldRace(step);
  const size_t made_at = next_;
  Outcome outcome = guest_.Make(step);
  if (next_ != made_at && outcome.kind == Outcome::Kind::kReturns) {
    outcome.kind = Outcome::Kind::kResumes;
    outcome.actor = step.caller;
  }
  return outcome;
}

Outcome Interpreter::HoldRace(const Step& step) {
  std::unique_lock lock(mutex_);
  Race& race =
      races_.emplace_back(library_.Get<decltype(&sceFiberRun)>(Verb::kRun),
                          guest_.memory().Object(step.arguments[Key::kFiber]),
                          step.arguments[Key::kRounds].number);
  race_ = &race;
  rival_ = step.arguments[Key::kThread].actor();
  turn_.notify_all();
  lock.unlock();
  race.Compete();
  race_ = nullptr;
  return race.Result();
}

Outcome Interpreter::LeaveFiber(ActorId self) {
  return Make({.caller = self, .verb = Verb::kReturnToThread});
}

}  // namespace

void Interpret(const Script& script, const Library& library,
               const Listener& listener) {
  Interpreter interpreter(script, library, listener);
  current = &interpreter;
  interpreter.Run();
  current = nullptr;
}

void ReportStop(const SceFiber* fiber, Word cause) {
  current->ReportStop(fiber, cause);
}

}  // namespace weft::conformance
