// The module's TLS directory, and the life of its thread_locals.

#include <windows.h>

#include <utility>

#include "module.h"

#pragma section(".CRT$XDA", read)
#pragma section(".CRT$XDZ", read)
#pragma section(".CRT$XLA", read)
#pragma section(".CRT$XLD", read)
#pragma section(".CRT$XLZ", read)
#pragma section(".tls", read, write)
#pragma section(".tls$ZZZ", read, write)

namespace {

struct Destructor {
  Function run;
  Destructor* next;
};

thread_local Destructor* destructors = nullptr;

}  // namespace

extern "C" {

void _initterm(const Function* begin, const Function* end);

__declspec(allocate(".CRT$XDA")) extern const Function __xd_a = nullptr;
__declspec(allocate(".CRT$XDZ")) extern const Function __xd_z = nullptr;
thread_local bool __tls_guard = false;

void __dyn_tls_on_demand_init() {
  if (!std::exchange(__tls_guard, true)) _initterm(&__xd_a, &__xd_z);
}

int __tlregdtor(Function run) {
  destructors = new Destructor{run, destructors};
  return 0;
}

void DestroyThreadLocals() {
  while (Destructor* first = destructors) {
    destructors = first->next;
    first->run();
    delete first;
  }
}

// Objects that have thread_locals with constructors ask for this by name.
void __dyn_tls_init(void*, DWORD reason, void*) {
  if (reason == DLL_THREAD_ATTACH) __dyn_tls_on_demand_init();
  if (reason == DLL_THREAD_DETACH) DestroyThreadLocals();
}

// The system calls all that lie between the first and the last.
using Callback = PIMAGE_TLS_CALLBACK;
__declspec(allocate(".CRT$XLA")) extern const Callback __xl_a = nullptr;
__declspec(allocate(".CRT$XLD")) extern const Callback __xl_d = __dyn_tls_init;
__declspec(allocate(".CRT$XLZ")) extern const Callback __xl_z = nullptr;

__declspec(allocate(".tls")) char _tls_start = 0;
__declspec(allocate(".tls$ZZZ")) char _tls_end = 0;
DWORD _tls_index;

// IMAGE_TLS_DIRECTORY, with pointers for its integers.
extern const struct TlsDirectory {
  const void *start, *end, *index, *callbacks;
  DWORD zero_fill, characteristics;
} _tls_used = {&_tls_start, &_tls_end, &_tls_index, &__xl_a + 1, 0, 0};

}  // extern "C"
