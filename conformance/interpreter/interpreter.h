// Runs a script on real stacks and real threads.

#ifndef WEFT_CONFORMANCE_INTERPRETER_INTERPRETER_H_
#define WEFT_CONFORMANCE_INTERPRETER_INTERPRETER_H_

#include <functional>

#include "conformance/interpreter/library.h"
#include "conformance/script/script.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {

// Takes the outcome of each step, on whatever stack has control. It must return
// false for one that the script does not expect, which ends the run.
using Listener = std::function<bool(const Outcome&)>;

// One script at a time in a process: an entry has no way to tell which it is
// for. A stop ends the process, unless the library's handler reports it and
// leaves the fiber.
void Interpret(const Script& script, const Library& library,
               const Listener& listener);

// Makes a stop the outcome of the current step, and ends the run.
void ReportStop(const SceFiber* fiber, Word cause);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_INTERPRETER_H_
