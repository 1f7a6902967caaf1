#include "conformance/model/model.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "conformance/script/script.h"
#include "conformance/script/trace.h"

namespace weft::conformance {
namespace {

constexpr int32_t kNull = static_cast<int32_t>(0x80590001);
constexpr int32_t kAlignment = kNull + 1;
constexpr int32_t kRange = kNull + 2;
constexpr int32_t kInvalid = kNull + 3;
constexpr int32_t kPermission = kNull + 4;
constexpr int32_t kState = kNull + 5;

constexpr uint64_t kSignature = 0x7149f2ca7149f2ca;
constexpr uint64_t kFill = 0xdeadbeefdeadbeef;
constexpr uint64_t kOptionTag = 0xbb40e64d;
constexpr uint64_t kSizeCheckFlag = 0x10;
constexpr uint64_t kFloatStateFlag = 0x100;
constexpr uint64_t kFirstVersionWithFloatState = 0x03500000;
constexpr uint64_t kInfoSize = 128;
constexpr size_t kNameBytes = 31;

// The code of the first check that fails, or 0.
int32_t FirstRefusal(std::initializer_list<std::pair<bool, int32_t>> checks) {
  for (const auto& [fails, code] : checks) {
    if (fails) return code;
  }
  return 0;
}

bool IsNull(const Value& pointer) { return pointer.is(Word::kNull); }

bool IsMisaligned(const Value& pointer) {
  return pointer.skew != 0 || pointer.is(Word::kMisaligned);
}

int32_t CheckContextSize(const Step& step) {
  const uint64_t size = SizeArgument(step);
  return FirstRefusal({
      {size != 0 && size < 512, kRange},
      {size % 16 != 0 || IsNull(ContextArgument(step)) != (size == 0),
       kInvalid},
  });
}

Outcome Ok(std::initializer_list<std::pair<Key, Value>> fields) {
  Outcome outcome;
  for (const auto& [key, value] : fields) outcome.fields[key] = value;
  return outcome;
}

Outcome Stop(ActorId fiber, Word cause) {
  Outcome outcome = {.kind = Outcome::Kind::kStops, .actor = fiber};
  outcome.fields[Key::kCause] = Value::Of(cause);
  return outcome;
}

Value ActorOr(ActorId actor, Word word) {
  return actor == kNoActor ? Value::Of(word) : Value::Of(actor);
}

}  // namespace

Model::Model(const Script& script)
    : script_(&script), actors_(script.actors.size()) {
  for (size_t id = 0; id < actors_.size(); ++id) {
    actors_[id].holder = static_cast<ActorId>(id);
  }
}

Outcome Model::Apply(const Step& step) {
  const ActorId caller = Holder(step.thread);
  FloatState& float_state = actors_[caller].float_state;
  switch (step.verb) {
    case Verb::kInitialize:
    case Verb::kInitializeWithInternalOption:
      return {.code = Initialize(step)};
    case Verb::kOptParamInitialize:
      return OptParamInitialize(step);
    case Verb::kFinalize:
      return {.code = Finalize(step.arguments[Key::kFiber])};
    case Verb::kRun:
    case Verb::kAttachContextAndRun:
      return Enter(step, /*from_fiber=*/false);
    case Verb::kSwitch:
    case Verb::kAttachContextAndSwitch:
      return Enter(step, /*from_fiber=*/true);
    case Verb::kReturnToThread:
      if (!OnFiber(step)) return {.code = kPermission};
      return Transfer(step, step.thread);
    case Verb::kGetSelf:
      return AskFromFiber(step, Key::kSelf, caller);
    case Verb::kGetThreadFramePointerAddress:
      return AskFromFiber(step, Key::kFrame, step.thread);
    case Verb::kGetInfo:
      return GetInfo(step);
    case Verb::kRename:
      return {.code = Rename(step)};
    case Verb::kStartContextSizeCheck:
      if (step.arguments[Key::kFlags].number != 0) return {.code = kInvalid};
      return {.code = SetSizeCheck(true)};
    case Verb::kStopContextSizeCheck:
      return {.code = SetSizeCheck(false)};
    case Verb::kReturn:
      return Stop(caller, Word::kEntryReturned);
    case Verb::kWhere:
      return Ok({{Key::kThread, Value::Of(step.thread)},
                 {Key::kStack,
                  ActorOr(actors_[caller].record.context, Word::kNone)}});
    case Verb::kPeek:
      return Ok({{Key::kWord, Value::Number(WordAt(step))}});
    case Verb::kPoke:
      WordAt(step) = step.arguments[Key::kWord].number;
      return {};
    case Verb::kRound:
      float_state.rounding =
          static_cast<Word>(step.arguments[Key::kRounding].number);
      return {};
    case Verb::kFloat:
      return Ok({{Key::kRounding, Value::Of(float_state.rounding)},
                 {Key::kDenormals, Value::Of(float_state.denormals)}});
    case Verb::kSave:
      saved_actors_ = actors_;
      saved_size_check_ = size_check_;
      return {};
    case Verb::kLoad:
      Load();
      return {};
    case Verb::kRace:
      break;
  }
  return Race(step);
}

bool Model::Allows(Verb verb) const {
  if (!SavesOrLoads(verb)) return true;
  for (size_t id = 0; id < actors_.size(); ++id) {
    if (actors_[id].holder != static_cast<ActorId>(id)) return false;
  }
  return verb == Verb::kSave || !saved_actors_.empty();
}

// Threads are the host's, and go on as they are.
void Model::Load() {
  for (size_t id = 0; id < actors_.size(); ++id) {
    if (!script_->actors[id].is_thread) actors_[id] = saved_actors_[id];
  }
  size_check_ = saved_size_check_;
}

int32_t Model::Initialize(const Step& step) {
  const Fields& arguments = step.arguments;
  const Value& fiber = arguments[Key::kFiber];
  const Value& option = arguments[Key::kOption];
  const int32_t size_refusal = CheckContextSize(step);
  const int32_t refusal = FirstRefusal({
      {IsNull(fiber) || IsNull(arguments[Key::kName]) ||
           IsNull(arguments[Key::kEntry]),
       kNull},
      {IsMisaligned(fiber) || IsMisaligned(option) ||
           IsMisaligned(ContextArgument(step)),
       kAlignment},
      {size_refusal != 0, size_refusal},
      {option.is(Word::kGiven) && !option_tagged_, kInvalid},
  });
  if (refusal != 0) return refusal;
  Fiber& record = actors_[fiber.actor()].record;
  if (record.state == State::kRunning) return kState;

  const uint64_t flags = arguments[Key::kFlags].number;
  record = {
      .state = State::kFresh,
      .name = std::string(NameArgument(*script_, step)).substr(0, kNameBytes),
      .arg = arguments[Key::kArg].number,
      .watched = size_check_ || (flags & kSizeCheckFlag) != 0,
      .resets_float_state =
          (flags & kFloatStateFlag) != 0 ||
          arguments[Key::kVersion].number >= kFirstVersionWithFloatState,
  };
  GiveContext(record, step);
  return 0;
}

void Model::GiveContext(Fiber& record, const Step& step) {
  if (SizeArgument(step) == 0) return;
  record.context = ContextArgument(step).actor();
  record.size = SizeArgument(step);
  ActorState& owner = actors_[record.context];
  if (record.watched) {
    owner.context.fill(kFill);
    owner.context_used = false;
  }
  owner.context[0] = kSignature;
}

int32_t Model::CheckObject(const Value& fiber) const {
  if (IsNull(fiber)) return kNull;
  if (IsMisaligned(fiber)) return kAlignment;
  return actors_[fiber.actor()].record.state == State::kUnknown ? kInvalid : 0;
}

int32_t Model::Finalize(const Value& fiber) {
  if (const int32_t refusal = CheckObject(fiber)) return refusal;
  State& state = actors_[fiber.actor()].record.state;
  if (state == State::kRunning || state == State::kFinalized) return kState;
  state = State::kFinalized;
  return 0;
}

int32_t Model::Rename(const Step& step) {
  const Value& fiber = step.arguments[Key::kFiber];
  if (IsNull(step.arguments[Key::kName])) return kNull;
  if (const int32_t refusal = CheckObject(fiber)) return refusal;
  Fiber& record = actors_[fiber.actor()].record;
  record.name = std::string_view(step.arguments.name()).substr(0, kNameBytes);
  return 0;
}

int32_t Model::SetSizeCheck(bool on) {
  return std::exchange(size_check_, on) == on ? kState : 0;
}

Outcome Model::OptParamInitialize(const Step& step) {
  const Value& out = step.arguments[Key::kOut];
  if (IsNull(out)) return {.code = kNull};
  if (IsMisaligned(out)) return {.code = kAlignment};
  option_tagged_ = true;
  return Ok({{Key::kTag, Value::Number(kOptionTag)},
             {Key::kRest, Value::Of(Word::kZero)}});
}

Outcome Model::GetInfo(const Step& step) const {
  const Value& fiber = step.arguments[Key::kFiber];
  const Value& out = step.arguments[Key::kOut];
  const Value& size = step.arguments[Key::kSize];
  const int32_t refusal = FirstRefusal({
      {IsNull(fiber) || IsNull(out), kNull},
      {IsMisaligned(fiber) || IsMisaligned(out), kAlignment},
      {(size.present() && size.number != kInfoSize) || CheckObject(fiber) != 0,
       kInvalid},
  });
  if (refusal != 0) return {.code = refusal};
  const Fiber& record = actors_[fiber.actor()].record;

  Outcome outcome = Ok({{Key::kEntry, fiber},
                        {Key::kArg, Value::Number(record.arg)},
                        {Key::kContext, ActorOr(record.context, Word::kNull)},
                        {Key::kSize, Value::Number(record.size)},
                        {Key::kMargin, Margin(record)}});
  outcome.fields.set_name(record.name);
  return outcome;
}

Value Model::Margin(const Fiber& record) const {
  // A finalized fiber's context is the guest's again, and may be gone.
  if (!record.watched || record.context == kNoActor ||
      record.state == State::kFinalized) {
    return Value::Of(Word::kNone);
  }
  const ActorState& owner = actors_[record.context];
  if (owner.context[0] != kSignature) return Value::Number(0);
  for (size_t i = 1; i < owner.context.size(); ++i) {
    if (owner.context[i] != kFill) return Value::Number(8 * (i - 1));
  }
  return owner.context_used ? Value::Of(Word::kPartial)
                            : Value::Number(record.size - 8);
}

Outcome Model::AskFromFiber(const Step& step, Key key, ActorId answer) const {
  if (IsNull(step.arguments[Key::kOut])) return {.code = kNull};
  if (!OnFiber(step)) return {.code = kPermission};
  return Ok({{key, Value::Of(answer)}});
}

int32_t Model::CheckEnter(const Step& step, bool from_fiber) const {
  const Value& fiber = step.arguments[Key::kFiber];
  const bool attaches = Attaches(step.verb);
  if (attaches && !IsNull(fiber) && IsMisaligned(ContextArgument(step))) {
    return kAlignment;
  }
  if (const int32_t refusal = CheckObject(fiber)) return refusal;
  const Fiber& record = actors_[fiber.actor()].record;
  const int32_t size_refusal = attaches ? CheckContextSize(step) : 0;
  return FirstRefusal({
      {OnFiber(step) != from_fiber, kPermission},
      {size_refusal != 0, size_refusal},
      {attaches && SizeArgument(step) != 0 && record.context != kNoActor,
       kInvalid},
      {record.state == State::kRunning || record.state == State::kFinalized,
       kState},
  });
}

Outcome Model::Enter(const Step& step, bool from_fiber) {
  if (const int32_t refusal = CheckEnter(step, from_fiber)) {
    return {.code = refusal};
  }
  const ActorId target = step.arguments[Key::kFiber].actor();
  if (Attaches(step.verb)) GiveContext(actors_[target].record, step);
  return Transfer(step, target);
}

Outcome Model::Transfer(const Step& step, ActorId target) {
  ActorState& from = actors_[Holder(step.thread)];
  ActorState& to = actors_[target];
  const bool has_context = from.record.context != kNoActor;
  if (has_context && actors_[from.record.context].context[0] != kSignature) {
    return Stop(Holder(step.thread), Word::kOverflow);
  }
  // The frames of a fiber with no context are dropped.
  from.record.state =
      has_context || !OnFiber(step) ? State::kSuspended : State::kFresh;
  from.wants_value = !IsNull(step.arguments[Key::kOut]);
  actors_[step.thread].holder = target;

  const bool starts =
      std::exchange(to.record.state, State::kRunning) == State::kFresh;
  Outcome outcome = {
      .kind = starts ? Outcome::Kind::kStarts : Outcome::Kind::kResumes,
      .actor = target};
  if (starts || to.wants_value) {
    outcome.fields[Key::kValue] =
        Value::Number(step.arguments[Key::kValue].number);
  }
  if (starts) {
    outcome.fields[Key::kArg] = Value::Number(to.record.arg);
    to.float_state = to.record.resets_float_state
                         ? FloatState{.denormals = Word::kFlushed}
                         : from.float_state;
    if (to.record.context != kNoActor) {
      actors_[to.record.context].context_used = true;
    }
  }
  return outcome;
}

// Whichever thread wins a round, the fiber runs and returns to that thread.
Outcome Model::Race(const Step& step) {
  const Outcome entered = Enter(step, /*from_fiber=*/false);
  if (entered.kind == Outcome::Kind::kReturns) return entered;
  const Outcome left = Transfer(step, step.thread);
  if (left.kind == Outcome::Kind::kStops) return left;
  return Ok({{Key::kWinners, Value::Number(1)}});
}

uint64_t& Model::WordAt(const Step& step) {
  ActorState& owner = actors_[step.arguments[Key::kFiber].actor()];
  Words& words = step.arguments[Key::kRegion].is(Word::kObject) ? owner.object
                                                                : owner.context;
  return words[step.arguments[Key::kOffset].number / 8];
}

void RunOnModel(const Script& script, Trace& trace) {
  Model model(script);
  for (const Step& step : script.steps) {
    if (!trace.Add(model.Apply(step))) return;
  }
}

}  // namespace weft::conformance
