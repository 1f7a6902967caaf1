// The entry point of a console program.

#include <corecrt_startup.h>
#include <stdlib.h>

#include "module.h"

extern "C" {

int CallMain(int count, char** arguments) asm("main");
void _register_thread_local_exe_atexit_callback(void (*)(void*, unsigned long,
                                                         void*));
void DestroyThreadLocals();
extern int (*register_at_exit)(Function);

void mainCRTStartup() {
  register_at_exit = _crt_atexit;
  _configure_narrow_argv(_crt_argv_unexpanded_arguments);
  _initialize_narrow_environment();
  _register_thread_local_exe_atexit_callback(
      [](void*, unsigned long, void*) { DestroyThreadLocals(); });
  InitializeModule();
  exit(CallMain(__argc, __argv));
}

}  // extern "C"
