// A libSceFiber with one deliberate fault, to show that the runner finds it.
// It has the main exports only, and forwards them to the library REAL_LIBRARY.
// The environment variable FAULT chooses the fault.

#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "weft/sce_fiber.h"

#define REAL(name) reinterpret_cast<decltype(&name)>(dlsym(real, #name))

namespace {

void* const real = dlopen(std::getenv("REAL_LIBRARY"), RTLD_NOW | RTLD_LOCAL);
const std::string_view fault = std::getenv("FAULT");

SceFiberEntry guest_entry;

void ReturnToThreadAfterEntry(uint64_t arg, uint64_t value) {
  guest_entry(arg, value);
  REAL(sceFiberReturnToThread)(0, nullptr);
}

}  // namespace

int32_t _sceFiberInitializeImpl(SceFiber* fiber, const char* name,
                                SceFiberEntry entry, uint64_t arg,
                                void* context, uint64_t size,
                                const SceFiberOptParam* options,
                                uint32_t version) {
  if (fault == "entry_may_return" && entry != nullptr) {
    guest_entry = entry;
    entry = ReturnToThreadAfterEntry;
  }
  return REAL(_sceFiberInitializeImpl)(fiber, name, entry, arg, context, size,
                                       options, version);
}

int32_t sceFiberRun(SceFiber* fiber, uint64_t value, uint64_t* out) {
  if (fault == "clears_out_pointer" && out != nullptr) *out = 0;
  const int32_t code = REAL(sceFiberRun)(fiber, value, out);
  while (fault == "waits_for_running_fiber" && code == SCE_FIBER_ERROR_STATE) {
    pause();
  }
  return code;
}

int32_t sceFiberSwitch(SceFiber* fiber, uint64_t value, uint64_t* out) {
  if (fault == "narrows_value") value = static_cast<uint32_t>(value);
  if (fault == "crashes_on_null" && fiber == nullptr) {
    std::signal(SIGSEGV, SIG_DFL);
    std::raise(SIGSEGV);
  }
  return REAL(sceFiberSwitch)(fiber, value, out);
}

int32_t sceFiberReturnToThread(uint64_t value, uint64_t* out) {
  return REAL(sceFiberReturnToThread)(value, out);
}

int32_t sceFiberFinalize(SceFiber* fiber) {
  return fault == "never_finalizes" ? SCE_OK : REAL(sceFiberFinalize)(fiber);
}
