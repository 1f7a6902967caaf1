// Joins module.h to the running program. JavaScript puts that module's exports
// into the program's function table, so a switch never leaves WebAssembly.

#include "arch/wasmfx/engine.h"

#include <emscripten/em_js.h>
#include <emscripten/em_macros.h>

#include <cstddef>
#include <cstdio>
#include <cstdlib>

#include "arch/wasmfx/module.h"

// EM_JS cannot parse a function pointer among its parameters.
using Plain = void (*)();
using OnSlot = void (*)(int);

// clang-format off
EM_JS_DEPS(weft_arch, "$getWasmTableEntry,$setWasmTableEntry");

EM_JS(bool, weft_arch_load, (const void* code, std::size_t size, Plain start,
                             OnSlot create, OnSlot resume, Plain suspend), {
  const bytes = HEAPU8.slice(code, code + size);
  if (!WebAssembly.validate(bytes)) return false;
  const imports = {"weft": {"start": getWasmTableEntry(start)}};
  const engine = new WebAssembly.Instance(new WebAssembly.Module(bytes), imports).exports;
  setWasmTableEntry(create, engine["create"]);
  setWasmTableEntry(resume, engine["resume"]);
  setWasmTableEntry(suspend, engine["suspend"]);
  weft_arch_discard.engine = engine;

  // exit() throws a JavaScript exception, which would run the destructors on a
  // context's stack and end in std::terminate at its entry. So a trap, which
  // WebAssembly cannot catch, is thrown in the guise of that exception.
  const quit = quit_;
  quit_ = (status, reason) => {
    if (reason?.name == "ExitStatus") {
      try {
        engine["resume"](-1);
      } catch (trap) {
        reason = Object.assign(Object.setPrototypeOf(trap, Object.getPrototypeOf(reason)), reason);
      }
    }
    quit(status, reason);
  };
  return true;
});

// V8 never collects the stack of a suspended continuation, and an exception
// would run its destructors. A trap frees it and runs nothing, but only
// JavaScript can catch one. Collecting its backtrace would take most of the time.
EM_JS(void, weft_arch_discard, (int slot), {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = undefined;
  try {
    weft_arch_discard.engine["discard"](slot);
  } catch (error) {
    if (!(error instanceof WebAssembly.RuntimeError)) throw error;
  } finally {
    Error.stackTraceLimit = limit;
  }
});

EM_JS(bool, weft_arch_has_stack_cookies, (), {
  return typeof writeStackCookie == "function";
});

EM_JS(void, weft_arch_write_stack_cookie, (), { writeStackCookie(); });
// clang-format on

namespace weft::arch::wasmfx {
namespace {

// These only reserve places in the function table.
void Create(int /*slot*/) { std::abort(); }
void Resume(int /*slot*/) { std::abort(); }
void Suspend() { std::abort(); }

// Keeps the optimizers from calling the function that first had the place.
template <typename Function>
Function* Opaque(Function* function) {
  Function* volatile copy = function;
  return copy;
}

}  // namespace

Engine LoadEngine(void (*start)()) noexcept {
  if (!weft_arch_load(encoding::kModule.data(), encoding::kModule.size(), start,
                      Create, Resume, Suspend)) {
    Die("this WebAssembly engine cannot switch stacks; Node.js 26 can, with "
        "--experimental-wasm-wasmfx");
  }
  return {.create = Opaque(Create),
          .resume = Opaque(Resume),
          .suspend = Opaque(Suspend),
          .discard = weft_arch_discard,
          .write_stack_cookie = weft_arch_has_stack_cookies()
                                    ? weft_arch_write_stack_cookie
                                    : nullptr};
}

void Die(const char* message) noexcept {
  std::fputs("weft: ", stderr);
  std::fputs(message, stderr);
  std::fputs("\n", stderr);
  std::abort();
}

}  // namespace weft::arch::wasmfx
