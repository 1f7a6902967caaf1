#include "conformance/interpreter/on_weft.h"

#include <cstddef>
#include <cstdint>
#include <string>
#include <system_error>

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

void WEFT_SCE_ABI Suspend(uint64_t /*arg*/, uint64_t /*value*/) {
  sceFiberReturnToThread(0, nullptr);
}

// It cannot under a sanitizer, for one.
bool CanSaveASuspendedFiber() {
  static SceFiber fiber;
  alignas(16) static std::byte context[kDefaultContextSize];
  _sceFiberInitializeImpl(&fiber, "probe", Suspend, 0, context, sizeof context,
                          nullptr, 0);
  sceFiberRun(&fiber, 0, nullptr);
  std::error_code error;
  guest::SaveState(error);
  sceFiberFinalize(&fiber);
  return error != guest::StateError::kHostState;
}

}  // namespace

void* FindWeftExport(const std::string& name) {
  const WeftSceExport* entry = weft_sce_fiber_exports();
  while (entry->name != nullptr && entry->name != name) ++entry;
  return entry->address;
}

void RunOnWeft(const Script& script, const Listener& listener,
               const Library& library) {
  guest::SetEntryReturnedHandler(OnFault<Word::kEntryReturned>);
  guest::SetOverflowHandler(OnFault<Word::kOverflow>);
  Interpret(script, library, listener);
}

void RunOnWeft(const Script& script, Trace& trace, const Library& library) {
  RunOnWeft(
      script, [&](const Outcome& outcome) { return trace.Add(outcome); },
      library);
}

Features PlatformFeatures() {
  static const bool save_states = CanSaveASuspendedFiber();
  return {.threads = WEFT_HAS_THREADS,
          .rounding = WEFT_HAS_ROUNDING,
          .x86_64 = WEFT_HAS_X86_64,
          .save_states = save_states};
}

}  // namespace weft::conformance
