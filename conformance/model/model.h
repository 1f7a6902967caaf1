// The reference model: what each call does, with plain data. It has no
// stacks and no threads, and shares no code or constants with the runtime.

#ifndef WEFT_CONFORMANCE_MODEL_MODEL_H_
#define WEFT_CONFORMANCE_MODEL_MODEL_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "conformance/script/script.h"
#include "conformance/script/trace.h"

namespace weft::conformance {

class Model {
 public:
  // Takes the actors from `script`, which must outlive the model.
  explicit Model(const Script& script);

  // Makes the call of `step` on step.thread.
  Outcome Apply(const Step& step);

  // The fiber that `thread` is inside, or `thread` itself.
  ActorId Holder(ActorId thread) const { return actors_[thread].holder; }

  enum class State { kUnknown, kFresh, kSuspended, kRunning, kFinalized };
  State StateOf(ActorId fiber) const { return actors_[fiber].record.state; }
  bool HasContext(ActorId fiber) const {
    return actors_[fiber].record.context != kNoActor;
  }

  // Whether a save or a load can be made now. Any other step can.
  bool Allows(Verb verb) const;

 private:
  // As much of a region as peek and poke reach.
  using Words = std::array<uint64_t, kMaxOffset / 8 + 1>;

  struct FloatState {
    Word rounding = Word::kNearest;
    Word denormals = Word::kKept;
  };

  // What Initialize replaces.
  struct Fiber {
    State state = State::kUnknown;
    std::string name = {};
    uint64_t arg = 0;
    ActorId context = kNoActor;  // Whose memory it runs on.
    uint64_t size = 0;
    bool watched = false;
    bool resets_float_state = false;
  };

  struct ActorState {
    ActorId holder = kNoActor;
    Fiber record;
    bool wants_value = false;  // Its pending call has an out-pointer.
    FloatState float_state;
    Words object = {};
    Words context = {};
    bool context_used = false;  // Since it was last filled.
  };

  int32_t Initialize(const Step& step);
  int32_t Finalize(const Value& fiber);
  int32_t Rename(const Step& step);
  int32_t SetSizeCheck(bool on);
  Outcome OptParamInitialize(const Step& step);
  Outcome GetInfo(const Step& step) const;
  Outcome AskFromFiber(const Step& step, Key key, ActorId answer) const;
  Outcome Enter(const Step& step, bool from_fiber);
  Outcome Transfer(const Step& step, ActorId target);
  Outcome Race(const Step& step);
  void Load();

  int32_t CheckObject(const Value& fiber) const;
  int32_t CheckEnter(const Step& step, bool from_fiber) const;
  void GiveContext(Fiber& record, const Step& step);
  Value Margin(const Fiber& record) const;
  uint64_t& WordAt(const Step& step);
  bool OnFiber(const Step& step) const {
    return Holder(step.thread) != step.thread;
  }

  const Script* script_;
  std::vector<ActorState> actors_;
  bool size_check_ = false;
  bool option_tagged_ = false;
  // Empty before the first save.
  std::vector<ActorState> saved_actors_;
  bool saved_size_check_ = false;
};

// Gives `trace` the model's outcome of each step, up to the first mismatch.
void RunOnModel(const Script& script, Trace& trace);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_MODEL_MODEL_H_
