// The entry point of a DLL, whose statics are destroyed when it is unloaded.

#include <corecrt_startup.h>
#include <windows.h>

#include "module.h"

namespace {

_onexit_table_t at_unload;

int RegisterAtUnload(Function function) {
  return _register_onexit_function(&at_unload,
                                   reinterpret_cast<_onexit_t>(function));
}

}  // namespace

extern "C" {

// A program replaces this.
int (*register_at_exit)(Function) = RegisterAtUnload;

int atexit(Function function) { return register_at_exit(function); }

BOOL _DllMainCRTStartup(HINSTANCE, DWORD reason, void*) {
  if (reason == DLL_PROCESS_ATTACH) InitializeModule();
  if (reason == DLL_PROCESS_DETACH) _execute_onexit_table(&at_unload);
  return TRUE;
}

}  // extern "C"
