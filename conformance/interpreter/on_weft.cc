#include "conformance/interpreter/on_weft.h"

#include <string>

#include "conformance/interpreter/interpreter.h"
#include "conformance/interpreter/library.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::conformance {
namespace {

template <Word kCause>
void OnFault(const guest::FiberInfo& info) {
  ReportStop(info.fiber, kCause);
  guest::ExitFiber();
}

}  // namespace

void* FindWeftExport(const std::string& name) {
  const WeftSceExport* entry = weft_sce_fiber_exports();
  while (entry->name != nullptr && entry->name != name) ++entry;
  return entry->address;
}

void RunOnWeft(const Script& script, Trace& trace, const Library& library) {
  guest::SetEntryReturnedHandler(OnFault<Word::kEntryReturned>);
  guest::SetOverflowHandler(OnFault<Word::kOverflow>);
  Interpret(script, library,
            [&](const Outcome& outcome) { return trace.Add(outcome); });
}

Features PlatformFeatures() {
  return {.threads = WEFT_HAS_THREADS,
          .rounding = WEFT_HAS_ROUNDING,
          .x86_64 = WEFT_HAS_X86_64};
}

}  // namespace weft::conformance
