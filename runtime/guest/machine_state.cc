// Saving, loading and listing the fibers of a Machine.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

#include "runtime/guest/description.h"
#include "runtime/guest/machine.h"
#include "runtime/guest/record.h"
#include "runtime/guest/record_table.h"
#include "runtime/guest/state_format.h"
#include "weft/arch/attributes.h"
#include "weft/guest_machine.h"
#include "weft/guest_state.h"
#include "weft/internal/outcome.h"
#include "weft/sce_machine.h"

namespace weft::guest {
namespace internal {
namespace {

constexpr Origin kAnyMachine = {StateKind::kMachine};

// A running fiber's registers are in a CPU, which the host saves. Its place in
// the state holds the pending Run of its thread.
StateError SaveRegisters(const Record& fiber, Resume state,
                         Continuation& continuation) {
  const Record* waiting = &fiber;
  if (state == Resume::kRunning) {
    waiting = MachineDetailsOf(fiber).partner;
    if (!waiting || StateOf(*waiting) != Resume::kRunning ||
        MachineDetailsOf(*waiting).partner != &fiber) {
      return StateError::kInUse;
    }
    continuation.thread = ThreadKey(AddressOf(waiting));
  }
  continuation.out = waiting->out;
  continuation.registers = std::bit_cast<decltype(continuation.registers)>(
      MachineDetailsOf(*waiting).registers);
  return kNoError;
}

StateError LoadRegisters(MachineState& state, Record& record,
                         const SavedFiber& fiber) {
  const Continuation& continuation = fiber.continuation;
  Record* waiting = &record;
  if (fiber.state == Resume::kRunning) {
    const Address key = ThreadKey(continuation.thread);
    if (!key) return StateError::kDamaged;
    const auto insertion = state.threads.Insert(key, {});
    if (insertion.out_of_memory) return StateError::kMemory;
    waiting = insertion.record;
    if (!waiting) return StateError::kDamaged;  // A thread runs two fibers.
    waiting->out = continuation.out;
    Pair(*waiting, record);
  }
  MachineDetailsOf(*waiting).registers =
      std::bit_cast<SavedRegisters>(continuation.registers);
  return kNoError;
}

StateError Load(WeftSceMachine& machine, std::span<const std::byte> bytes) {
  StateError error = CheckState(bytes, kAnyMachine);
  if (error != kNoError) return error;
  std::unique_ptr<MachineState> state(new (std::nothrow) MachineState);
  if (!state) return StateError::kMemory;
  error = ClearForLoading(state->library, bytes, [](Record& /*record*/) {});
  for (std::size_t i = 0; error == kNoError && i < CountSavedFibers(bytes);
       ++i) {
    const SavedFiber fiber = ReadSavedFiber(bytes, i);
    Record& record = *LoadFiber(state->library, fiber, Resume::kSuspended);
    error = LoadRegisters(*state, record, fiber);
  }
  if (error == kNoError) machine.state = std::move(state);
  return error;
}

WeftSceMachineFiber DescribeForHost(const Record& record, Address address) {
  Description given = {};
  RecordTable::Describe(record, address, given);
  const Resume state = StateOf(record);
  const SavedRegisters saved = IsSuspended(state)
                                   ? MachineDetailsOf(record).registers
                                   : SavedRegisters();
  WeftSceMachineFiber fiber = {
      address,
      {},
      static_cast<WeftSceFiberState>(PublicState(state)),
      given.entry,
      given.argument,
      given.context,
      given.context_size,
      saved.rip,
      saved.rsp,
      saved.rbp};
  std::memcpy(fiber.name, given.name.data(), sizeof fiber.name);
  return fiber;
}

std::error_code ToErrorCode(int error) {
  return error ? static_cast<StateError>(error) : std::error_code();
}

}  // namespace

// Inside a namespace, GCC does not take WEFT_API from the declarations.
extern "C" {

WEFT_API std::size_t weft_sce_machine_list(const WeftSceMachine* machine,
                                           WeftSceMachineFiber* fibers,
                                           std::size_t capacity) {
  std::size_t count = 0;
  machine->state->library.fibers.ForEach(
      [&](const Record& record, Address address) {
        if (StateOf(record) == Resume::kFinalized) return;
        if (count < capacity) fibers[count] = DescribeForHost(record, address);
        ++count;
      });
  return count;
}

WEFT_API std::size_t weft_sce_machine_state_size(
    const WeftSceMachine* machine) {
  return StateSize(machine->state->library, StateKind::kMachine);
}

WEFT_API int weft_sce_machine_save(const WeftSceMachine* machine, void* state,
                                   std::size_t size) {
  const std::size_t needed = weft_sce_machine_state_size(machine);
  if (size < needed) return static_cast<int>(StateError::kTruncated);
  return static_cast<int>(WriteState(machine->state->library, kAnyMachine,
                                     SaveRegisters,
                                     {static_cast<std::byte*>(state), needed}));
}

WEFT_API int weft_sce_machine_load(WeftSceMachine* machine, const void* state,
                                   std::size_t size) {
  return static_cast<int>(
      Load(*machine, {static_cast<const std::byte*>(state), size}));
}

WEFT_API const char* weft_sce_state_error_message(int error) {
  return MessageOf(static_cast<StateError>(error));
}

}  // extern "C"
}  // namespace internal

std::vector<std::byte> Machine::SaveState(
    std::error_code& error) const noexcept {
  std::vector<std::byte> state;
  const bool has_room = weft::internal::CallCatching(
      [&] { state.resize(weft_sce_machine_state_size(get())); }, [] {});
  error = has_room ? internal::ToErrorCode(weft_sce_machine_save(
                         get(), state.data(), state.size()))
                   : StateError::kMemory;
  if (error) state = {};
  return state;
}

void Machine::LoadState(std::span<const std::byte> state,
                        std::error_code& error) noexcept {
  error = internal::ToErrorCode(
      weft_sce_machine_load(get(), state.data(), state.size()));
}

}  // namespace weft::guest
