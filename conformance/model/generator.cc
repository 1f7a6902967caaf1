#include "conformance/model/generator.h"

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "conformance/model/script_builder.h"
#include "conformance/script/script.h"
#include "conformance/script/vocabulary.h"

namespace weft::conformance {
namespace {

constexpr ActorId kFibers = 5;  // Few, so that calls collide.
constexpr ActorId kWorkers = 2;

Script Header(uint64_t seed, Features features, Evidence evidence) {
  Script script;
  script.evidence = evidence;
  script.about = absl::StrCat("Random calls from seed ", seed, ".");
  script.needs_x86_64 = features.x86_64;
  for (char i = 0; i < kFibers; ++i) {
    script.actors.push_back(
        {std::string(1, static_cast<char>('a' + i)), false});
  }
  for (int i = 1; features.threads && i <= kWorkers; ++i) {
    script.actors.push_back({absl::StrCat("worker", i), true});
  }
  return script;
}

class Generator {
 public:
  Generator(uint64_t seed, Features features, Evidence evidence)
      : random_(seed),
        features_(features),
        builder_(Header(seed, features, evidence)) {}

  Script Generate(size_t steps) {
    ActorId thread = kMainThread;
    while (builder_.script().steps.size() < steps) {
      if (features_.threads && OneIn(6)) {
        thread = Pick({kMainThread, kFibers + 1, kFibers + kWorkers});
      }
      builder_.Add(NextStep(thread));
    }
    return builder_.script();
  }

 private:
  // The standard distributions differ between libraries.
  uint64_t Below(uint64_t bound) { return random_() % bound; }
  bool OneIn(uint64_t odds) { return Below(odds) == 0; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }

  Step NextStep(ActorId thread) {
    Step step = {.thread = thread,
                 .verb = NextVerb(builder_.model().Holder(thread) != thread)};
    const Shape& shape = SyntaxOf(step.verb).arguments;
    for (Key key : shape.positional) SetUsual(step, key);
    for (Key key : shape.named) {
      if (OneIn(3)) SetUsual(step, key);
    }
    if (static_cast<size_t>(step.verb) < kExportCount) {
      // Several faults in one call test the order of the checks.
      const uint64_t odds = OneIn(8) ? 2 : 40;
      for (const std::vector<Key>* keys : {&shape.positional, &shape.named}) {
        for (Key key : *keys) {
          if (OneIn(odds)) SetFaulty(step, key);
        }
      }
    }
    return step;
  }

  Verb NextVerb(bool on_fiber) {
    using enum Verb;
    // All threads are seldom off their fibers at once, so take the chance.
    if (features_.save_states && builder_.model().Allows(kSave) && OneIn(6)) {
      return Pick({kSave, kLoad});
    }
    if (OneIn(2)) {
      return on_fiber ? Pick({kSwitch, kSwitch, kSwitch, kReturnToThread,
                              kAttachContextAndSwitch})
                      : Pick({kRun, kRun, kRun, kAttachContextAndRun});
    }
    if (OneIn(4)) return Pick({kInitialize, kInitializeWithInternalOption});
    for (;;) {
      const Verb verb = static_cast<Verb>(Below(Verbs().size()));
      if (IsOffered(verb)) return verb;
    }
  }

  bool IsOffered(Verb verb) const {
    if (verb == Verb::kRound || verb == Verb::kFloat) return features_.rounding;
    if (verb == Verb::kGetThreadFramePointerAddress) return features_.x86_64;
    return verb != Verb::kReturn && verb != Verb::kRace && !SavesOrLoads(verb);
  }

  // Each fiber keeps to its own context, so no two overwrite each other.
  void SetUsual(Step& step, Key key) {
    Value& value = step.arguments[key];
    switch (key) {
      case Key::kFiber:
        value = Value::Of(static_cast<ActorId>(1 + Below(kFibers)));
        break;
      case Key::kValue:
      case Key::kArg:
      case Key::kWord:
        value = Value::Number(OneIn(4) ? random_() : Below(100));
        break;
      case Key::kName:
        step.arguments.set_name(NextName());
        break;
      case Key::kContext:
        value = Value::Of(Word::kNull);
        break;
      case Key::kSize:
        if (step.arguments[Key::kContext].present()) break;
        value = Value::Number(step.verb == Verb::kGetInfo
                                  ? 128
                                  : Pick<uint64_t>({32768, 32784, 49152}));
        break;
      case Key::kOption:
        value = Value::Of(Word::kGiven);
        break;
      case Key::kFlags:
        if (!Initializes(step.verb)) break;
        value = Value::Number(random_() & (features_.x86_64 ? 0x111 : 0x11));
        break;
      case Key::kVersion:
        value = Value::Number(features_.x86_64
                                  ? Pick({0x034fffff, 0x03500000, 0x09000000})
                                  : 0x034fffff);
        break;
      case Key::kOut:
        if (OneIn(2)) value = Value::Of(Word::kNull);
        break;
      case Key::kDepth:
        value = Value::Number(Below(kMaxDepth + 1));
        break;
      case Key::kRegion:
        value = Value::Of(Pick({Word::kContext, Word::kObject}));
        break;
      case Key::kOffset:
        // A poke spares the signature, whose loss would stop the process.
        value = Value::Number(8 * (Below(4) + (step.verb == Verb::kPoke)));
        break;
      case Key::kRounding:
        value = Value::Of(
            Pick({Word::kNearest, Word::kUp, Word::kDown, Word::kZero}));
        break;
      default:
        break;
    }
  }

  void SetFaulty(Step& step, Key key) {
    Value& value = step.arguments[key];
    const ActorId fiber = step.arguments[Key::kFiber].actor();
    switch (key) {
      case Key::kFiber:
      case Key::kContext:
        value = fiber == kNoActor || OneIn(3)
                    ? Value::Of(Word::kNull)
                    : Value::Of(fiber, static_cast<uint8_t>(
                                           1 + Below(SyntaxOf(key).limit)));
        break;
      case Key::kName:
      case Key::kEntry:
        value = Value::Of(Word::kNull);
        break;
      case Key::kSize:
        // None is valid: the interpreter could not run on it.
        value = Value::Number(
            Pick<uint64_t>({0, 1, 16, 496, 511, 513, 520, 32776}));
        break;
      case Key::kOption:
        value = Value::Of(Word::kMisaligned);
        break;
      case Key::kOut:
        if (step.verb != Verb::kGetInfo &&
            step.verb != Verb::kOptParamInitialize) {
          break;
        }
        value = Value::Of(Word::kMisaligned);
        break;
      case Key::kFlags:
        value = Value::Number(1);
        break;
      default:
        break;
    }
  }

  std::string NextName() {
    std::string name(Pick<size_t>({0, 1, 3, 3, 30, 31, 32, kMaxText}), ' ');
    const bool any_byte = OneIn(4);
    for (char& c : name) {
      c = static_cast<char>(any_byte ? 1 + Below(255) : 'a' + Below(26));
    }
    return name;
  }

  std::mt19937_64 random_;
  Features features_;
  ScriptBuilder builder_;
};

}  // namespace

Script GenerateScript(uint64_t seed, size_t steps, Features features,
                      Evidence evidence) {
  return Generator(seed, features, evidence).Generate(steps);
}

}  // namespace weft::conformance
