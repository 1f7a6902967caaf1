#include "arch/wasm/javascript.h"

#include <emscripten/em_js.h>
#include <emscripten/em_macros.h>

// clang-format off
EM_JS_DEPS(weft_arch,
           "$exceptionCaught,$exceptionLast,$uncaughtExceptionCount,$exitJS,"
           "$runtimeKeepaliveCounter");

EM_JS(int, weft_arch_take_exceptions, (), {
  if (!exceptionCaught.length && !uncaughtExceptionCount) return 0;
  const kept = Asyncify.weftExceptions ||= {states: [null], free: []};
  const ticket = kept.free.pop() ?? kept.states.length;
  kept.states[ticket] = [exceptionCaught, exceptionLast, uncaughtExceptionCount];
  weft_arch_drop_exceptions();
  return ticket;
});

EM_JS(void, weft_arch_drop_exceptions, (), {
  exceptionCaught = [];
  exceptionLast = uncaughtExceptionCount = 0;
});

EM_JS(void, weft_arch_restore_exceptions, (int ticket), {
  const kept = Asyncify.weftExceptions;
  [exceptionCaught, exceptionLast, uncaughtExceptionCount] = kept.states[ticket];
  kept.states[ticket] = null;
  kept.free.push(ticket);
});

// Emscripten counts an unwinding as pending work until its rewinding, which a
// new context never has, and would then skip atexit. It also drops the result
// of a rewound main, so that a failing program would exit with status 0.
EM_JS(void, weft_arch_keep_exit, (), {
  if (runtimeKeepaliveCounter > 0) --runtimeKeepaliveCounter;
  if (Asyncify.weftRewind) return;
  Asyncify.weftRewind = Asyncify.doRewind;
  Asyncify.doRewind = (data) => {
    // Which of these it is depends on the optimization level.
    const isMain = [Module["_main"], wasmExports["main"], wasmExports["__main_argc_argv"]]
        .includes(Asyncify.getDataRewindFunc(data));
    const result = Asyncify.weftRewind(data);
    if (isMain && result && !Asyncify.currData) exitJS(result, true);
    return result;
  };
});
// clang-format on

// This runtime has no such function. The switch moves the real state, so what
// the layers above look at is always empty.
extern "C" __attribute__((weak)) void* __cxa_get_globals() {
  static thread_local void* globals[2];
  return globals;
}
