// A CPU for each of a script's threads, as far as it makes calls: it builds a
// frame, hands its registers to the Machine, and sees where it comes out.

#ifndef WEFT_CONFORMANCE_INTERPRETER_MACHINE_CPUS_H_
#define WEFT_CONFORMANCE_INTERPRETER_MACHINE_CPUS_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

#include "conformance/interpreter/machine_memory.h"
#include "conformance/script/script.h"
#include "weft/guest_machine.h"

namespace weft::conformance {

class MachineCpus {
 public:
  // Stands for the address of the caller's local that receives a value.
  static constexpr uint64_t kOut = UINT64_MAX;

  MachineCpus(const Script& script, MachineMemory& memory);

  // Each actor has an entry of its own.
  static uint64_t EntryOf(ActorId actor);
  Value NameEntry(uint64_t address) const;

  // Has step.caller call the export of step.verb. The outcome has the value
  // that whoever then has control received, if any. `pointer_at` is the index
  // of the argument that may be kOut.
  Outcome Call(const Step& step, std::initializer_list<uint64_t> arguments,
               size_t pointer_at = SIZE_MAX);

  // The running fiber of `thread` stops the process.
  Outcome Stop(ActorId thread, Word cause) const;

  guest::Registers& registers(ActorId thread) { return cpus_[thread]; }
  // The frame pointer at the latest call of `actor`.
  uint64_t call_frame(ActorId actor) const { return call_frames_[actor]; }

  std::vector<std::byte> SaveState() const { return machine_.SaveState(); }
  // Into a new Machine, so that nothing but the state can matter.
  void LoadState(const std::vector<std::byte>& state);

 private:
  void PushFrame(const Step& step, guest::Registers& cpu);
  Outcome Start(guest::Registers& cpu);
  Outcome Return(const Step& step, guest::Registers& cpu);

  MachineMemory& memory_;
  guest::Machine machine_;
  std::vector<guest::Registers> cpus_;  // By actor, for those that are threads.
  std::vector<uint64_t> call_frames_;
  const uint64_t untouched_;
  uint64_t calls_ = 0;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_MACHINE_CPUS_H_
