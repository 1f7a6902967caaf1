// Scripts against the Weft that is linked into this program.

#ifndef WEFT_CONFORMANCE_INTERPRETER_ON_WEFT_H_
#define WEFT_CONFORMANCE_INTERPRETER_ON_WEFT_H_

#include <string>

#include "conformance/interpreter/interpreter.h"
#include "conformance/interpreter/library.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"

namespace weft::conformance {

// Looks in the table that a loader registers.
void* FindWeftExport(const std::string& name);
inline Library WeftLibrary() { return Library(FindWeftExport); }

// Runs `script` in this process, where a stop ends only the run. `library` is
// Weft's, or wraps it.
void RunOnWeft(const Script& script, Trace& trace,
               const Library& library = WeftLibrary());
void RunOnWeft(const Script& script, const Listener& listener,
               const Library& library = WeftLibrary());

// What scripts can do on the platform that this program is built for.
Features PlatformFeatures();

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_INTERPRETER_ON_WEFT_H_
