#include "conformance/interpreter/on_machine.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "conformance/interpreter/interpreter.h"
#include "conformance/interpreter/machine_cpus.h"
#include "conformance/interpreter/machine_memory.h"
#include "conformance/script/script.h"
#include "weft/guest_machine.h"

namespace weft::conformance {
namespace {

// In the order of the rounding field, which MXCSR and the x87 word share.
constexpr Word kRoundings[] = {Word::kNearest, Word::kDown, Word::kUp,
                               Word::kZero};
constexpr int kMxcsrRounding = 13;
constexpr int kX87Rounding = 10;
constexpr uint32_t kFlushToZero = 0x8000;

// A guest leaves junk in the upper half of a 32-bit argument.
uint64_t Narrow(const Value& value) { return value.number | 0xbad00000000; }

uint64_t BlockAt(uint64_t address, const Value& how) {
  if (how.is(Word::kNull)) return 0;
  return address + (how.is(Word::kMisaligned) ? 4 : 0);
}

uint64_t OutOf(const Step& step) {
  return step.arguments[Key::kOut].is(Word::kNull) ? 0 : MachineCpus::kOut;
}

class MachineGuest {
 public:
  explicit MachineGuest(const Script& script)
      : script_(script), memory_(script), cpus_(script, memory_) {}

  Outcome Make(const Step& step) {
    using enum Verb;
    const Fields& given = step.arguments;
    const uint64_t fiber = MachineMemory::Object(given[Key::kFiber]);
    const uint64_t value = given[Key::kValue].number;
    switch (step.verb) {
      case kInitialize:
      case kInitializeWithInternalOption:
        return Initialize(step, fiber);
      case kOptParamInitialize:
        return OptParamInitialize(step);
      case kFinalize:
        return cpus_.Call(step, {fiber});
      case kRun:
      case kSwitch:
        return cpus_.Call(step, {fiber, value, OutOf(step)}, 2);
      case kReturnToThread:
        return cpus_.Call(step, {value, OutOf(step)}, 1);
      case kAttachContextAndRun:
      case kAttachContextAndSwitch:
        return cpus_.Call(step,
                          {fiber, MachineMemory::Context(ContextArgument(step)),
                           SizeArgument(step), value, OutOf(step)},
                          4);
      case kGetSelf:
      case kGetThreadFramePointerAddress:
        return Ask(step);
      case kGetInfo:
        return GetInfo(step, fiber);
      case kRename:
        return cpus_.Call(step, {fiber, PlaceName(step)});
      case kStartContextSizeCheck:
      case kStopContextSizeCheck:
        return cpus_.Call(step, {Narrow(given[Key::kFlags])});
      case kReturn:
        return cpus_.Stop(step.thread, Word::kEntryReturned);
      case kRace:
        return Race(step);
      default:
        return MakeWithoutCall(step);
    }
  }

  void Reload() { cpus_.LoadState(cpus_.SaveState()); }

 private:
  Outcome MakeWithoutCall(const Step& step) {
    const Fields& given = step.arguments;
    guest::Registers& cpu = cpus_.registers(step.thread);
    const uint64_t word_address =
        given[Key::kOffset].number +
        (given[Key::kRegion].is(Word::kObject)
             ? MachineMemory::Object(given[Key::kFiber])
             : MachineMemory::Context(given[Key::kFiber]));
    Outcome outcome;
    Fields& results = outcome.fields;
    switch (step.verb) {
      case Verb::kWhere:
        results[Key::kThread] = Value::Of(step.thread);
        results[Key::kStack] = memory_.NameStack(cpu.rsp);
        break;
      case Verb::kPeek:
        results[Key::kWord] = Value::Number(memory_.Get(word_address));
        break;
      case Verb::kPoke:
        memory_.Set(word_address, given[Key::kWord].number);
        break;
      case Verb::kRound:
        SetRounding(cpu, static_cast<Word>(given[Key::kRounding].number));
        break;
      case Verb::kFloat:
        results[Key::kRounding] = Value::Of(RoundingOf(cpu));
        results[Key::kDenormals] =
            Value::Of(cpu.mxcsr & kFlushToZero ? Word::kFlushed : Word::kKept);
        break;
      case Verb::kSave:
        saved_state_ = cpus_.SaveState();
        memory_.Save();
        break;
      default:
        cpus_.LoadState(saved_state_);
        memory_.Load();
    }
    return outcome;
  }

  static void SetRounding(guest::Registers& cpu, Word mode) {
    const auto field =
        static_cast<uint32_t>(std::ranges::find(kRoundings, mode) - kRoundings);
    cpu.mxcsr = (cpu.mxcsr & ~(3U << kMxcsrRounding)) | field << kMxcsrRounding;
    cpu.x87_control = static_cast<uint16_t>(
        (cpu.x87_control & ~(3U << kX87Rounding)) | field << kX87Rounding);
  }

  static Word RoundingOf(const guest::Registers& cpu) {
    const uint32_t field = cpu.mxcsr >> kMxcsrRounding & 3;
    return field == (cpu.x87_control >> kX87Rounding & 3U) ? kRoundings[field]
                                                           : Word::kUnknown;
  }

  uint64_t PlaceName(const Step& step) {
    const char* const name = NameArgument(script_, step);
    if (name == nullptr) return 0;
    memory_.Write(MachineMemory::kName,
                  std::as_bytes(std::span(name, std::strlen(name) + 1)));
    return MachineMemory::kName;
  }

  Outcome Initialize(const Step& step, uint64_t fiber) {
    const Fields& given = step.arguments;
    const Value& option = given[Key::kOption];
    const uint64_t version = Narrow(given[Key::kVersion]);
    return cpus_.Call(
        step,
        {fiber, PlaceName(step),
         given[Key::kEntry].is(Word::kNull)
             ? 0
             : MachineCpus::EntryOf(given[Key::kFiber].actor()),
         given[Key::kArg].number, MachineMemory::Context(ContextArgument(step)),
         SizeArgument(step),
         option.present() ? BlockAt(MachineMemory::kOption, option) : 0,
         step.verb == Verb::kInitialize ? version : Narrow(given[Key::kFlags]),
         step.verb == Verb::kInitialize ? UINT64_MAX : version});
  }

  Outcome OptParamInitialize(const Step& step) {
    constexpr uint64_t kOption = MachineMemory::kOption;
    Outcome outcome =
        cpus_.Call(step, {BlockAt(kOption, step.arguments[Key::kOut])});
    if (outcome.code != SCE_OK) return outcome;
    const auto rest =
        memory_.At(kOption, MachineMemory::kBlockBytes).subspan(4);
    const bool is_zero = std::ranges::all_of(
        rest, [](std::byte byte) { return byte == std::byte{0}; });
    outcome.fields[Key::kTag] =
        Value::Number(memory_.Get(kOption) & UINT32_MAX);
    outcome.fields[Key::kRest] = Value::Of(is_zero ? Word::kZero : Word::kKept);
    return outcome;
  }

  Outcome Ask(const Step& step) {
    const uint64_t run_frame = cpus_.call_frame(step.thread);
    Outcome outcome = cpus_.Call(step, {OutOf(step)}, 0);
    if (outcome.code != SCE_OK) return outcome;
    const uint64_t answer =
        std::exchange(outcome.fields[Key::kValue], {}).number;
    if (step.verb == Verb::kGetSelf) {
      outcome.fields[Key::kSelf] = memory_.NameObject(answer);
    } else {
      outcome.fields[Key::kFrame] = answer == run_frame
                                        ? Value::Of(step.thread)
                                        : Value::Of(Word::kUnknown);
    }
    return outcome;
  }

  Outcome GetInfo(const Step& step, uint64_t fiber) {
    constexpr size_t kBytes = MachineMemory::kBlockBytes;
    const Value& size = step.arguments[Key::kSize];
    const uint64_t info =
        BlockAt(MachineMemory::kInfo, step.arguments[Key::kOut]);
    std::ranges::fill(memory_.At(info, kBytes), MachineMemory::kJunk);
    memory_.Set(info, size.present() ? size.number : kBytes);
    Outcome outcome = cpus_.Call(step, {fiber, info});
    if (outcome.code != SCE_OK) return outcome;
    Fields& fields = outcome.fields;
    fields[Key::kEntry] = cpus_.NameEntry(memory_.Get(info + 8));
    fields[Key::kArg] = Value::Number(memory_.Get(info + 16));
    fields[Key::kContext] = memory_.NameContext(memory_.Get(info + 24));
    fields[Key::kSize] = Value::Number(memory_.Get(info + 32));
    const auto* name =
        reinterpret_cast<char*>(memory_.At(info + 40, 32).data());
    fields.set_name({name, std::find(name, name + 32, '\0')});
    const uint64_t margin = memory_.Get(info + 72);
    fields[Key::kMargin] =
        margin == UINT64_MAX ? Value::Of(Word::kNone) : Value::Number(margin);
    return outcome;
  }

  // The threads win in turn, and the loser calls while the fiber runs.
  Outcome Race(const Step& race) {
    const ActorId fiber = race.arguments[Key::kFiber].actor();
    ActorId winner = race.thread;
    ActorId loser = race.arguments[Key::kThread].actor();
    const auto make = [&](ActorId thread, ActorId caller, Verb verb) {
      Step step = {.thread = thread, .caller = caller, .verb = verb};
      step.arguments[Key::kFiber] = Value::Of(fiber);
      return Make(step);
    };
    Outcome outcome;
    for (uint64_t left = race.arguments[Key::kRounds].number; left > 0;
         --left) {
      const Outcome entered = make(winner, winner, Verb::kRun);
      if (entered.actor != fiber) return entered;
      if (make(loser, loser, Verb::kRun).code != SCE_FIBER_ERROR_STATE) {
        outcome.fields[Key::kWinners] = Value::Number(2);
        return outcome;
      }
      const Outcome left_fiber = make(winner, fiber, Verb::kReturnToThread);
      if (left_fiber.actor != winner) return left_fiber;
      std::swap(winner, loser);
    }
    outcome.fields[Key::kWinners] = Value::Number(1);
    return outcome;
  }

  const Script& script_;
  MachineMemory memory_;
  MachineCpus cpus_;
  std::vector<std::byte> saved_state_;
};

}  // namespace

void RunOnMachine(const Script& script, const Listener& listener,
                  MachineOptions options) {
  MachineGuest guest(script);
  for (const Step& step : script.steps) {
    if (!listener(guest.Make(step))) return;
    if (options.reloads_after_each_step) guest.Reload();
  }
}

}  // namespace weft::conformance
