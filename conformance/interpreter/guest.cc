#include "conformance/interpreter/guest.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <system_error>

#include "conformance/interpreter/float_state.h"
#include "conformance/interpreter/guest_memory.h"
#include "conformance/interpreter/library.h"
#include "conformance/script/script.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

// The library's function for `verb`, with the type of Weft's `function`.
#define EXPORT(verb, function) library_.Get<decltype(&function)>(Verb::verb)

namespace weft::conformance {
namespace {

thread_local ActorId this_thread = kNoActor;

// Called through a volatile pointer, or the compiler could keep the variable's
// address from before a switch.
ActorId (*volatile const read_this_thread)() = [] { return this_thread; };

template <typename T>
Value NameIndex(std::span<const T> by_actor, T item) {
  const auto found = std::find(by_actor.begin(), by_actor.end(), item);
  if (found == by_actor.end()) return Value::Of(Word::kUnknown);
  return Value::Of(static_cast<ActorId>(found - by_actor.begin()));
}

template <typename T>
T* OutPointer(const Step& step, T& out) {
  return step.arguments[Key::kOut].is(Word::kNull) ? nullptr : &out;
}

Outcome Answer(int32_t code, Key key, Value value) {
  Outcome outcome = {.code = code};
  if (code == SCE_OK) outcome.fields[key] = value;
  return outcome;
}

uint32_t Number32(const Value& value) {
  return static_cast<uint32_t>(value.number);
}

}  // namespace

Guest::Guest(const Script& script, const Library& library,
             std::span<const SceFiberEntry> entries)
    : script_(script),
      library_(library),
      entries_(entries.first(script.actors.size())),
      memory_(script),
      untouched_(UnusedValue(script)),
      call_frames_(script.actors.size(), untouched_) {}

void Guest::BecomeThread(ActorId thread) { this_thread = thread; }

Outcome Guest::Make(const Step& step) {
  const Fields& arguments = step.arguments;
  SceFiber* const fiber = memory_.Object(arguments[Key::kFiber]);
  Outcome outcome;
  switch (step.verb) {
    case Verb::kInitialize:
    case Verb::kInitializeWithInternalOption:
      outcome.code = Initialize(step);
      break;
    case Verb::kOptParamInitialize:
      return OptParamInitialize(step);
    case Verb::kFinalize:
      outcome.code = EXPORT(kFinalize, sceFiberFinalize)(fiber);
      break;
    case Verb::kGetSelf:
      return GetSelf(step);
    case Verb::kGetInfo:
      return GetInfo(step);
    case Verb::kRename:
      outcome.code =
          EXPORT(kRename, sceFiberRename)(fiber, NameArgument(script_, step));
      break;
    case Verb::kStartContextSizeCheck:
      outcome.code =
          EXPORT(kStartContextSizeCheck, sceFiberStartContextSizeCheck)(
              Number32(arguments[Key::kFlags]));
      break;
    case Verb::kStopContextSizeCheck:
      outcome.code =
          EXPORT(kStopContextSizeCheck, sceFiberStopContextSizeCheck)();
      break;
    case Verb::kGetThreadFramePointerAddress:
      return GetFramePointer(step);
    case Verb::kWhere:
      return Where();
    case Verb::kPeek:
      outcome.fields[Key::kWord] = Value::Number(0);
      std::memcpy(&outcome.fields[Key::kWord].number, WordAddress(step), 8);
      break;
    case Verb::kPoke:
      std::memcpy(WordAddress(step), &arguments[Key::kWord].number, 8);
      break;
    case Verb::kRound:
      SetRounding(static_cast<Word>(arguments[Key::kRounding].number));
      break;
    case Verb::kFloat:
      outcome.fields[Key::kRounding] = Value::Of(ObserveRounding());
      outcome.fields[Key::kDenormals] = Value::Of(ObserveDenormals());
      break;
    case Verb::kSave:
    case Verb::kLoad:
      outcome.code = SaveOrLoad(step.verb);
      break;
    default:
      return PassControl(step);
  }
  return outcome;
}

void Guest::FinalizeAll() {
  for (size_t id = 0; id < script_.actors.size(); ++id) {
    EXPORT(kFinalize, sceFiberFinalize)(
        memory_.Object(Value::Of(static_cast<ActorId>(id))));
  }
  EXPORT(kStopContextSizeCheck, sceFiberStopContextSizeCheck)();
}

// Gives the number of a StateError, which no script expects, or 0.
int32_t Guest::SaveOrLoad(Verb verb) {
  std::error_code error;
  if (verb == Verb::kSave) {
    saved_state_ = guest::SaveState(error);
    memory_.Save();
  } else {
    guest::LoadState(saved_state_, error);
    memory_.Load();
  }
  return error.value();
}

int32_t Guest::Initialize(const Step& step) {
  const Fields& arguments = step.arguments;
  const Value& fiber = arguments[Key::kFiber];
  const Value& option = arguments[Key::kOption];
  const auto call = [&](auto function, auto... flags) {
    return function(
        memory_.Object(fiber), NameArgument(script_, step),
        arguments[Key::kEntry].is(Word::kNull)
            ? nullptr
            : entries_[std::max(fiber.actor(), kMainThread)],
        arguments[Key::kArg].number, memory_.Context(ContextArgument(step)),
        SizeArgument(step),
        option.present() ? memory_.option().Pointer(option) : nullptr, flags...,
        Number32(arguments[Key::kVersion]));
  };
  if (step.verb == Verb::kInitialize) {
    return call(EXPORT(kInitialize, _sceFiberInitializeImpl));
  }
  return call(EXPORT(kInitializeWithInternalOption,
                     _sceFiberInitializeWithInternalOptionImpl),
              Number32(arguments[Key::kFlags]));
}

Outcome Guest::OptParamInitialize(const Step& step) {
  Block<SceFiberOptParam>& option = memory_.option();
  Outcome outcome = {
      .code = EXPORT(kOptParamInitialize, sceFiberOptParamInitialize)(
          option.Pointer(step.arguments[Key::kOut]))};
  if (outcome.code != SCE_OK) return outcome;
  uint32_t tag;
  std::memcpy(&tag, option.bytes().data(), sizeof tag);
  const std::span<uint8_t> rest = option.bytes().subspan(sizeof tag);
  const auto is_all = [&](uint8_t byte) {
    return std::ranges::all_of(rest, [=](uint8_t b) { return b == byte; });
  };
  outcome.fields[Key::kTag] = Value::Number(tag);
  outcome.fields[Key::kRest] =
      Value::Of(is_all(0)              ? Word::kZero
                : is_all(option.kJunk) ? Word::kKept
                                       : Word::kUnknown);
  return outcome;
}

Outcome Guest::GetSelf(const Step& step) const {
  SceFiber* self = nullptr;
  const int32_t code =
      EXPORT(kGetSelf, sceFiberGetSelf)(OutPointer(step, self));
  return Answer(code, Key::kSelf, memory_.NameObject(self));
}

Outcome Guest::GetInfo(const Step& step) const {
  const Value& size_argument = step.arguments[Key::kSize];
  const uint64_t size =
      size_argument.present() ? size_argument.number : sizeof(SceFiberInfo);
  Block<SceFiberInfo> block;
  void* const out = block.Pointer(step.arguments[Key::kOut]);
  if (out != nullptr) std::memcpy(out, &size, sizeof size);
  Outcome outcome = {.code = EXPORT(kGetInfo, sceFiberGetInfo)(
                         memory_.Object(step.arguments[Key::kFiber]),
                         static_cast<SceFiberInfo*>(out))};
  if (outcome.code != SCE_OK) return outcome;

  SceFiberInfo info;
  std::memcpy(&info, block.bytes().data(), sizeof info);
  Fields& fields = outcome.fields;
  fields.set_name({info.name, strnlen(info.name, sizeof info.name)});
  fields[Key::kEntry] = NameIndex(entries_, info.entry);
  fields[Key::kArg] = Value::Number(info.argOnInitialize);
  fields[Key::kContext] = memory_.NameContext(info.addrContext);
  fields[Key::kSize] = Value::Number(info.sizeContext);
  fields[Key::kMargin] = info.sizeContextMargin == UINT64_MAX
                             ? Value::Of(Word::kNone)
                             : Value::Number(info.sizeContextMargin);
  return outcome;
}

Outcome Guest::GetFramePointer(const Step& step) const {
  uint64_t frame = 0;
  const int32_t code =
      EXPORT(kGetThreadFramePointerAddress,
             _sceFiberGetThreadFramePointerAddress)(OutPointer(step, frame));
  return Answer(code, Key::kFrame,
                frame == call_frames_[step.thread]
                    ? Value::Of(step.thread)
                    : NameIndex<uint64_t>(call_frames_, frame));
}

Outcome Guest::Where() const {
  // A compiler trusts the stack's alignment, and does not restore it for this.
  alignas(16) char probe = 0;
  const volatile auto address = reinterpret_cast<uintptr_t>(&probe);
  const ActorId thread = read_this_thread();
  Outcome outcome;
  outcome.fields[Key::kThread] =
      thread == kNoActor ? Value::Of(Word::kUnknown) : Value::Of(thread);
  // Not the probe's address: AddressSanitizer moves locals off the stack.
  outcome.fields[Key::kStack] =
      address % 16 == 0 ? memory_.NameStack(__builtin_frame_address(0))
                        : Value::Of(Word::kMisaligned);
  return outcome;
}

std::byte* Guest::WordAddress(const Step& step) const {
  const Value& fiber = step.arguments[Key::kFiber];
  std::byte* const region =
      step.arguments[Key::kRegion].is(Word::kObject)
          ? reinterpret_cast<std::byte*>(memory_.Object(fiber))
          : memory_.Context(fiber);
  return region + step.arguments[Key::kOffset].number;
}

Outcome Guest::PassControl(const Step& step) {
  const Arrival arrival = Descend(step, step.arguments[Key::kDepth].number);
  Outcome outcome = {.code = arrival.code};
  if (!arrival.frames_intact) outcome.kind = Outcome::Kind::kCrashes;
  if (arrival.value != untouched_) {
    outcome.fields[Key::kValue] = Value::Number(arrival.value);
  }
  return outcome;
}

[[gnu::noinline]] Guest::Arrival Guest::Descend(const Step& step,
                                                uint64_t depth) {
  const volatile uint64_t canary = untouched_ + depth;
  Arrival arrival = depth == 0 ? CallOut(step) : Descend(step, depth - 1);
  if (canary != untouched_ + depth) arrival.frames_intact = false;
  return arrival;
}

// The register of a caller whose frame address is `frame`. With the MSVC ABI,
// Clang points it into the middle of the frame.
[[gnu::noinline]] static uintptr_t FramePointer([[maybe_unused]] void* frame) {
#ifdef _MSC_VER
  asm volatile("" : : "r"(frame));  // Makes the caller keep one.
  frame = WEFT_CALLER_FRAME_POINTER();
#endif
  return reinterpret_cast<uintptr_t>(frame);
}

[[gnu::noinline]] Guest::Arrival Guest::CallOut(const Step& step) {
  call_frames_[step.caller] = FramePointer(__builtin_frame_address(0));
  SceFiber* const target = memory_.Object(step.arguments[Key::kFiber]);
  const uint64_t value = step.arguments[Key::kValue].number;
  uint64_t received = untouched_;
  uint64_t* const out = OutPointer(step, received);
  int32_t code;
  // Each Switch call has the type of its Run call.
  if (step.verb == Verb::kReturnToThread) {
    code = EXPORT(kReturnToThread, sceFiberReturnToThread)(value, out);
  } else if (Attaches(step.verb)) {
    code = library_.Get<decltype(&_sceFiberAttachContextAndRun)>(step.verb)(
        target, memory_.Context(ContextArgument(step)), SizeArgument(step),
        value, out);
  } else {
    code = library_.Get<decltype(&sceFiberRun)>(step.verb)(target, value, out);
  }
  return {code, received};
}

}  // namespace weft::conformance
