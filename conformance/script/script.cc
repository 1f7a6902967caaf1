#include "conformance/script/script.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <set>
#include <vector>

namespace weft::conformance {
namespace {

// How much a fiber that has run leaves untouched depends on the compiler.
bool IsPartialMargin(const Fields& fields) {
  const Value& margin = fields[Key::kMargin];
  return margin.kind == Value::Kind::kNumber && margin.number > 0 &&
         margin.number % 8 == 0 &&
         margin.number < fields[Key::kSize].number - 8;
}

bool FieldMatches(Key key, const Fields& expected, const Fields& actual) {
  // No value means that none may be stored.
  if (!expected[key].present() && key != Key::kValue) return true;
  if (expected[key].is(Word::kAny)) return true;
  if (expected[key].is(Word::kPartial) && IsPartialMargin(actual)) return true;
  return expected[key] == actual[key] &&
         (key != Key::kName ||
          std::strcmp(expected.name(), actual.name()) == 0);
}

}  // namespace

Value ContextArgument(const Step& step) {
  if (step.arguments[Key::kContext].present()) {
    return step.arguments[Key::kContext];
  }
  // A null fiber borrows the memory set aside for main.
  const ActorId fiber = step.arguments[Key::kFiber].actor();
  return Value::Of(fiber == kNoActor ? kMainThread : fiber);
}

uint64_t SizeArgument(const Step& step) {
  if (step.arguments[Key::kSize].present()) {
    return step.arguments[Key::kSize].number;
  }
  return ContextArgument(step).is(Word::kNull) ? 0 : kDefaultContextSize;
}

const char* NameArgument(const Script& script, const Step& step) {
  const Value& name = step.arguments[Key::kName];
  if (name.is(Word::kNull)) return nullptr;
  if (name.present()) return step.arguments.name();
  const ActorId fiber = step.arguments[Key::kFiber].actor();
  return fiber == kNoActor ? "" : script.actors[fiber].name.c_str();
}

bool Initializes(Verb verb) {
  return verb == Verb::kInitialize ||
         verb == Verb::kInitializeWithInternalOption;
}

bool Attaches(Verb verb) {
  return verb == Verb::kAttachContextAndRun ||
         verb == Verb::kAttachContextAndSwitch;
}

bool SavesOrLoads(Verb verb) {
  return verb == Verb::kSave || verb == Verb::kLoad;
}

uint64_t FormatVersionOf(const Step& step) {
  return SavesOrLoads(step.verb) ||
                 step.expected.fields[Key::kValue].is(Word::kAny)
             ? 2
             : 1;
}

const char* MissingFeature(const Script& script, Features features) {
  if (script.needs_x86_64 && !features.x86_64) return "x86-64";
  const bool saves =
      std::ranges::any_of(script.steps, SavesOrLoads, &Step::verb);
  return saves && !features.save_states ? "Weft's save states" : nullptr;
}

std::vector<size_t> LargestContexts(const Script& script) {
  constexpr size_t kLeastContext = 512;
  std::vector<size_t> sizes(script.actors.size(), kLeastContext);
  for (const Step& step : script.steps) {
    const ActorId owner = ContextArgument(step).actor();
    if ((Initializes(step.verb) || Attaches(step.verb)) && owner != kNoActor) {
      sizes[owner] = std::max<size_t>(sizes[owner], SizeArgument(step));
    }
  }
  return sizes;
}

uint64_t UnusedValue(const Script& script) {
  std::set<uint64_t> used;
  for (const Step& step : script.steps) {
    used.insert(step.arguments[Key::kValue].number);
  }
  uint64_t value = 0x5a5a5a5a5a5a5a5a;
  while (used.contains(value)) ++value;
  return value;
}

bool Matches(const Outcome& expected, const Outcome& actual) {
  if (expected.kind != actual.kind) return false;
  // Seen from outside its process, a stop has no fiber and no cause.
  if (actual.kind == Outcome::Kind::kStops && actual.actor == kNoActor &&
      !actual.fields[Key::kCause].present()) {
    return true;
  }
  if (expected.actor != actual.actor || expected.code != actual.code) {
    return false;
  }
  for (size_t key = 0; key < kKeyCount; ++key) {
    if (!FieldMatches(static_cast<Key>(key), expected.fields, actual.fields)) {
      return false;
    }
  }
  return true;
}

}  // namespace weft::conformance
