// The state of a Machine. What native execution keeps in frames and in
// thread-locals, it keeps in records.

#ifndef WEFT_RUNTIME_GUEST_MACHINE_H_
#define WEFT_RUNTIME_GUEST_MACHINE_H_

#include <cstdint>
#include <memory>

#include "runtime/guest/description.h"
#include "runtime/guest/record.h"
#include "runtime/guest/record_pool.h"
#include "runtime/guest/record_table.h"
#include "runtime/guest/rules.h"
#include "weft/sce_machine.h"

namespace weft::guest::internal {

// The registers that a call preserves, as they are once it has returned.
struct SavedRegisters {
  std::uint64_t rip, rsp, rbx, rbp, r12, r13, r14, r15;
  std::uint64_t fp_control;  // MXCSR, and above it the x87 control word.
};

// A Machine has records for fibers, and for threads that have a pending Run.
// Both use Record::out for the pointer that their suspended call was given.
struct MachineDetails : Details {
  SavedRegisters registers;
  // Of a thread, the fiber that it runs. Of a running fiber, its thread.
  Record* partner;
};

inline MachineDetails& MachineDetailsOf(const Record& record) {
  return DetailsOf<MachineDetails>(record);
}

inline void Pair(Record& thread, Record& fiber) {
  MachineDetailsOf(thread).partner = &fiber;
  MachineDetailsOf(fiber).partner = &thread;
}

// A record's address is never 0, and a host may well number threads from 0.
// This converts in either direction.
inline Address ThreadKey(std::uint64_t thread) { return ~thread; }

struct MachineState {
  MachineState() = default;
  MachineState(const MachineState&) = delete;
  MachineState& operator=(const MachineState&) = delete;
  ~MachineState() {
    library.fibers.Destroy();
    threads.Destroy();
  }

  Library library{kDetailsType<MachineDetails>};
  // A thread is claimed while its Run is pending, and finalized after it.
  RecordTable threads{kDetailsType<MachineDetails>};
};

}  // namespace weft::guest::internal

struct WeftSceMachine {
  WeftSceMemory memory;
  std::uint64_t entry_return;
  // Loading builds a new one, so that a failure leaves the old one whole.
  std::unique_ptr<weft::guest::internal::MachineState> state;
};

#endif  // WEFT_RUNTIME_GUEST_MACHINE_H_
