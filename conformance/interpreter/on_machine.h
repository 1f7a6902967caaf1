// Scripts against weft::guest::Machine, on simulated x86-64 CPUs. It uses no
// host thread and no host stack, so every script runs on every platform.

#ifndef WEFT_CONFORMANCE_INTERPRETER_ON_MACHINE_H_
#define WEFT_CONFORMANCE_INTERPRETER_ON_MACHINE_H_

#include "conformance/interpreter/interpreter.h"
#include "conformance/script/script.h"

namespace weft::conformance {

struct MachineOptions {
  // Goes on in a new Machine that has loaded the old one's state.
  bool reloads_after_each_step = false;
};

void RunOnMachine(const Script& script, const Listener& listener,
                  MachineOptions options = {});

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_ON_MACHINE_H_
