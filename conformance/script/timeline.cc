#include "conformance/script/timeline.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "conformance/script/script.h"

namespace weft::conformance {

Timeline::Timeline(const std::vector<Actor>& actors)
    : actors_(actors), contexts_(actors.size()) {
  for (size_t id = 0; id < actors.size(); ++id) {
    holders_.push_back(actors[id].is_thread ? static_cast<ActorId>(id)
                                            : kNoActor);
  }
}

std::string Timeline::Advance(Step& step) {
  if (stopped_) return "no step can follow a stop";
  step.thread = ThreadHeldBy(step.caller);
  if (step.thread == kNoActor) {
    return absl::StrCat(
        Name(step.caller), " cannot make a call here: ",
        actors_[step.caller].is_thread
            ? absl::StrCat("it is inside ", Name(holders_[step.caller]))
            : "it is not running");
  }
  if (std::string error = CheckCall(step); !error.empty()) return error;
  if (std::string error = TrackContexts(step); !error.empty()) return error;
  return PassControl(step);
}

std::string Timeline::TrackContexts(const Step& step) {
  if (SavesOrLoads(step.verb)) return SaveOrLoad(step);
  const ActorId fiber = step.arguments[Key::kFiber].actor();
  if (fiber == kNoActor || step.expected.code != 0) return "";
  if (Initializes(step.verb) || step.verb == Verb::kFinalize) {
    contexts_[fiber] = {};
  }
  const ActorId owner = ContextArgument(step).actor();
  if (!(Initializes(step.verb) || Attaches(step.verb)) ||
      SizeArgument(step) == 0) {
    return "";
  }
  const auto user = std::ranges::find(contexts_, owner, &Context::owner);
  const auto other = static_cast<ActorId>(user - contexts_.begin());
  if (owner != kNoActor && user != contexts_.end() && other != fiber) {
    return absl::StrCat(Name(fiber), " and ", Name(other),
                        " would have one context, and overwrite each other's "
                        "frames: finalize ",
                        Name(other), " first");
  }
  contexts_[fiber] = {owner, SizeArgument(step)};
  return "";
}

std::string Timeline::SaveOrLoad(const Step& step) {
  for (size_t id = 0; id < actors_.size(); ++id) {
    if (actors_[id].is_thread && holders_[id] != static_cast<ActorId>(id)) {
      return absl::StrCat("no fiber may be running at a save or load, but ",
                          Name(holders_[id]), " is");
    }
  }
  if (step.verb == Verb::kSave) {
    saved_contexts_ = contexts_;
  } else if (saved_contexts_.empty()) {
    return "there is no save before this load";
  } else {
    contexts_ = saved_contexts_;
  }
  return "";
}

ActorId Timeline::ThreadHeldBy(ActorId actor) const {
  const auto held = std::find(holders_.begin(), holders_.end(), actor);
  return held == holders_.end() ? kNoActor
                                : static_cast<ActorId>(held - holders_.begin());
}

std::string Timeline::CheckCall(const Step& step) const {
  const Fields& arguments = step.arguments;
  if (step.verb == Verb::kReturn && step.caller == step.thread) {
    return "only a fiber has an entry to return from";
  }
  if (arguments[Key::kOut].is(Word::kMisaligned) &&
      step.verb != Verb::kGetInfo && step.verb != Verb::kOptParamInitialize) {
    return "only GetInfo and OptParamInitialize take out=misaligned";
  }
  if (arguments[Key::kEntry].actor() != kNoActor) {
    return "each fiber has its own entry: only entry=null can be passed";
  }
  if (step.verb == Verb::kPeek || step.verb == Verb::kPoke ||
      step.verb == Verb::kRace) {
    const Value& fiber = arguments[Key::kFiber];
    if (fiber.actor() == kNoActor || fiber.skew != 0) {
      return "peek, poke and race take a fiber that is not null or misaligned";
    }
  }
  if (arguments[Key::kOffset].number % 8 != 0) {
    return "the offset is not a multiple of 8";
  }
  return step.verb == Verb::kRace ? CheckRace(step) : "";
}

std::string Timeline::CheckRace(const Step& step) const {
  const ActorId rival = step.arguments[Key::kThread].actor();
  if (step.caller != step.thread || rival == step.thread ||
      holders_[rival] != rival) {
    return "a race is between two threads that are outside any fiber";
  }
  if (step.arguments[Key::kRounds].number == 0) {
    return "a race has at least one round";
  }
  return CheckRoomToRun(step.arguments[Key::kFiber].actor());
}

std::string Timeline::CheckRoomToRun(ActorId fiber) const {
  const uint64_t size = contexts_[fiber].size;
  if (HasRoomToRun(size)) return "";
  return absl::StrCat(Name(fiber), " cannot run on a context of ", size,
                      " bytes: the interpreter needs ", kMinRunningContextSize);
}

std::string Timeline::PassControl(const Step& step) {
  const ActorId next = step.expected.actor;
  if (step.expected.kind == Outcome::Kind::kReturns) {
    return step.verb == Verb::kReturn ? "return has no result code" : "";
  }
  if (actors_[next].is_thread &&
      step.expected.kind != Outcome::Kind::kResumes) {
    return absl::StrCat(Name(next), " is a thread: it can only resume");
  }
  if (step.expected.kind == Outcome::Kind::kStops) {
    stopped_ = true;
    return "";
  }
  const ActorId home = actors_[next].is_thread ? next : ThreadHeldBy(next);
  if (home != kNoActor && home != step.thread) {
    return absl::StrCat(Name(next), " cannot take control of thread ",
                        Name(step.thread), ": it belongs to ", Name(home));
  }
  holders_[step.thread] = next;
  return CheckRoomToRun(next);
}

}  // namespace weft::conformance
