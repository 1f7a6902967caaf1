#include "conformance/interpreter/machine_cpus.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "conformance/interpreter/machine_memory.h"
#include "conformance/script/script.h"
#include "conformance/script/vocabulary.h"
#include "weft/guest_machine.h"

namespace weft::conformance {
namespace {

using guest::Registers;

// The addresses of code. An actor's number is added to the first two.
constexpr uint64_t kEntries = 0x500000000;
constexpr uint64_t kCallSites = 0x600000000;
constexpr uint64_t kEntryReturn = 0x700000000;

// A caller's frame, from its stack pointer up: three stack arguments, and then
// these. Being guest memory, it is saved and loaded with the fiber.
constexpr uint64_t kReceivedSlot = 24;
constexpr uint64_t kCallNumberSlot = 32;
constexpr uint64_t kFrameBytesSlot = 40;
constexpr uint64_t kFrameBytes = 48;

// What a call must preserve, beside the stack and frame pointers.
constexpr std::array kPreserved = {&Registers::rbx, &Registers::r12,
                                   &Registers::r13, &Registers::r14,
                                   &Registers::r15};
constexpr std::array kArguments = {&Registers::rdi, &Registers::rsi,
                                   &Registers::rdx, &Registers::rcx,
                                   &Registers::r8,  &Registers::r9};

// Differs for each call and register.
uint64_t Pattern(uint64_t call, size_t index) {
  return (call * kPreserved.size() + index) * 0x0123456789abcdef;
}

constexpr Outcome kCrash = {.kind = Outcome::Kind::kCrashes};

}  // namespace

MachineCpus::MachineCpus(const Script& script, MachineMemory& memory)
    : memory_(memory),
      machine_(memory, kEntryReturn),
      cpus_(script.actors.size()),
      call_frames_(script.actors.size()),
      untouched_(UnusedValue(script)) {
  for (size_t id = 0; id < cpus_.size(); ++id) {
    cpus_[id].rsp = memory.StackTop(static_cast<ActorId>(id));
    cpus_[id].mxcsr = 0x1f80;
    cpus_[id].x87_control = 0x037f;
  }
}

uint64_t MachineCpus::EntryOf(ActorId actor) { return kEntries + actor; }

Value MachineCpus::NameEntry(uint64_t address) const {
  return address - kEntries < cpus_.size()
             ? Value::Of(static_cast<ActorId>(address - kEntries))
             : Value::Of(Word::kUnknown);
}

Outcome MachineCpus::Call(const Step& step,
                          std::initializer_list<uint64_t> arguments,
                          size_t pointer_at) {
  Registers& cpu = cpus_[step.thread];
  PushFrame(step, cpu);
  for (size_t i = 0; uint64_t argument : arguments) {
    if (i == pointer_at && argument == kOut) argument = cpu.rsp + kReceivedSlot;
    if (i < kArguments.size()) {
      cpu.*kArguments[i] = argument;
    } else {
      memory_.Set(cpu.rsp + 8 * (i - kArguments.size()), argument);
    }
    ++i;
  }
  cpu.rsp -= 8;
  memory_.Set(cpu.rsp, kCallSites + step.caller);

  const std::string name(SyntaxOf(step.verb).export_name);
  const guest::CallResult result =
      machine_.Call(step.thread, guest::Machine::FindExport(name.c_str()), cpu);
  if (result.outcome == WEFT_SCE_OVERFLOW) {
    return Stop(step.thread, Word::kOverflow);
  }
  if (result.outcome != WEFT_SCE_CONTINUE) return kCrash;
  if (cpu.rip - kEntries < cpus_.size()) return Start(cpu);
  return cpu.rip - kCallSites < cpus_.size() ? Return(step, cpu) : kCrash;
}

void MachineCpus::PushFrame(const Step& step, Registers& cpu) {
  const uint64_t bytes = kFrameBytes * (1 + step.arguments[Key::kDepth].number);
  cpu.rsp -= bytes;
  call_frames_[step.caller] = cpu.rbp = cpu.rsp + kFrameBytes;
  memory_.Set(cpu.rsp + kReceivedSlot, untouched_);
  memory_.Set(cpu.rsp + kCallNumberSlot, ++calls_);
  memory_.Set(cpu.rsp + kFrameBytesSlot, bytes);
  for (size_t i = 0; i < kPreserved.size(); ++i) {
    cpu.*kPreserved[i] = Pattern(calls_, i);
  }
}

Outcome MachineCpus::Start(Registers& cpu) {
  if (cpu.rbp != 0 || cpu.rsp % 16 != 8 ||
      memory_.Get(cpu.rsp) != kEntryReturn) {
    return kCrash;
  }
  Outcome outcome = {.kind = Outcome::Kind::kStarts,
                     .actor = NameEntry(cpu.rip).actor()};
  outcome.fields[Key::kArg] = Value::Number(cpu.rdi);
  outcome.fields[Key::kValue] = Value::Number(cpu.rsi);
  cpu.rsp -= 8;  // The entry's first push.
  memory_.Set(cpu.rsp, cpu.rbp);
  return outcome;
}

Outcome MachineCpus::Return(const Step& step, Registers& cpu) {
  const uint64_t call = memory_.Get(cpu.rsp + kCallNumberSlot);
  if (cpu.rbp != cpu.rsp + kFrameBytes) return kCrash;
  for (size_t i = 0; i < kPreserved.size(); ++i) {
    if (cpu.*kPreserved[i] != Pattern(call, i)) return kCrash;
  }
  Outcome outcome = {.code = static_cast<int32_t>(cpu.rax)};
  if (const auto actor = static_cast<ActorId>(cpu.rip - kCallSites);
      actor != step.caller) {
    outcome.kind = Outcome::Kind::kResumes;
    outcome.actor = actor;
  }
  const uint64_t received = memory_.Get(cpu.rsp + kReceivedSlot);
  if (received != untouched_) {
    outcome.fields[Key::kValue] = Value::Number(received);
  }
  cpu.rsp += memory_.Get(cpu.rsp + kFrameBytesSlot);
  return outcome;
}

Outcome MachineCpus::Stop(ActorId thread, Word cause) const {
  Outcome outcome = {
      .kind = Outcome::Kind::kStops,
      .actor = memory_.NameObject(machine_.RunningFiber(thread)).actor()};
  outcome.fields[Key::kCause] = Value::Of(cause);
  return outcome;
}

void MachineCpus::LoadState(const std::vector<std::byte>& state) {
  machine_ = guest::Machine(memory_, kEntryReturn);
  machine_.LoadState(state);
}

}  // namespace weft::conformance
