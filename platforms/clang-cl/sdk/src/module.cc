// Static constructors, and the symbols that compiled code expects in a module.

#include "module.h"

#include <cstdint>

// The linker sorts sections by the part of their name after the $, so these two
// enclose the pointers that the compiler puts in .CRT$XCU.
#pragma section(".CRT$XCA", read)
#pragma section(".CRT$XCZ", read)

extern "C" {

__declspec(allocate(".CRT$XCA")) extern const Function __xc_a = nullptr;
__declspec(allocate(".CRT$XCZ")) extern const Function __xc_z = nullptr;
void _initterm(const Function* begin, const Function* end);

int _fltused;
std::uintptr_t __security_cookie = 0x2b99'2ddf'a232;

// Type descriptors point to this, and nothing calls through it.
void* type_info_vftable[1] asm("??_7type_info@@6B@");

}  // extern "C"

void InitializeModule() {
  _initterm(&__xc_a, &__xc_z);
  __dyn_tls_on_demand_init();
}
