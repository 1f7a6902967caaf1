#include "conformance/model/evidence.h"

#include <algorithm>
#include <cstddef>
#include <initializer_list>

#include "conformance/model/model.h"
#include "conformance/script/script.h"

namespace weft::conformance {
namespace {

using State = Model::State;

bool GivesOnly(const Step& step, std::initializer_list<Key> keys) {
  for (size_t index = 0; index < kKeyCount; ++index) {
    const auto key = static_cast<Key>(index);
    if (step.arguments[key].present() && std::ranges::count(keys, key) == 0) {
      return false;
    }
  }
  return true;
}

// The probe made one fiber with 64 KiB on one thread, ran it once, returned and
// finalized it. It also tried three bad calls of Initialize.
bool IsMeasured(const Model& before, const Step& step) {
  using enum Key;
  const Value& fiber = step.arguments[kFiber];
  const auto is = [&](State state) {
    return fiber.actor() != kNoActor && before.StateOf(fiber.actor()) == state;
  };
  if (step.thread != kMainThread || fiber.skew != 0) return false;
  if (step.caller != kMainThread) {
    return step.verb == Verb::kReturnToThread &&
           GivesOnly(step, {kValue, kOut}) &&
           step.arguments[kOut].is(Word::kNull);
  }
  if (step.verb == Verb::kRun) {
    return is(State::kFresh) && GivesOnly(step, {kFiber, kValue});
  }
  if (step.verb == Verb::kFinalize) return is(State::kSuspended);
  if (step.verb != Verb::kInitialize ||
      !GivesOnly(step, {kFiber, kArg, kContext, kSize})) {
    return false;
  }
  if (fiber.is(Word::kNull)) return GivesOnly(step, {kFiber, kArg});
  if (!is(State::kUnknown)) return false;
  if (step.arguments[kContext].present()) {
    return step.arguments[kContext].is(Word::kNull) &&
           SizeArgument(step) == 4096;
  }
  return SizeArgument(step) == 0 || SizeArgument(step) == kDefaultContextSize;
}

// The questions of "Disputed behaviour" in docs/guest.md on which no answer has
// most implementations behind it.
bool IsChoice(const Model& before, const Step& step) {
  using enum Verb;
  const ActorId fiber = step.arguments[Key::kFiber].actor();
  const State state =
      fiber == kNoActor ? State::kUnknown : before.StateOf(fiber);
  const bool succeeds = step.expected.code == 0;
  if (Initializes(step.verb)) return state == State::kRunning;
  if (state == State::kFinalized) return true;
  switch (step.verb) {
    case kAttachContextAndRun:
    case kAttachContextAndSwitch:
      // A refusal may leave the context attached in other libraries.
      if (state != State::kUnknown && !before.HasContext(fiber)) {
        return !succeeds || SizeArgument(step) == 0;
      }
      return !succeeds && state != State::kUnknown &&
             (step.verb == kAttachContextAndRun) !=
                 (step.caller == step.thread);
    case kRun:
    case kSwitch:
      return succeeds && !before.HasContext(fiber);
    case kGetInfo:
      return step.arguments[Key::kSize].present() &&
             step.arguments[Key::kSize].number != 128;
    case kGetThreadFramePointerAddress:
      return succeeds;
    default:
      return step.verb >= kReturn && step.verb != kWhere;
  }
}

}  // namespace

Evidence EvidenceFor(const Model& before, const Step& step) {
  if (IsMeasured(before, step)) return Evidence::kMeasured;
  return IsChoice(before, step) ? Evidence::kChoice : Evidence::kAgreed;
}

void ExpectOnlyWhatIsKnown(Evidence level, Outcome& expected) {
  if (level == Evidence::kChoice) return;
  expected.fields[Key::kMargin] = {};
  expected.fields[Key::kRest] = {};
  if (level == Evidence::kMeasured &&
      expected.kind == Outcome::Kind::kResumes) {
    expected.fields[Key::kValue] = Value::Of(Word::kAny);
  }
}

}  // namespace weft::conformance
