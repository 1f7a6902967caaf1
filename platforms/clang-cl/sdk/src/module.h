// What the start-up of a program and of a DLL have in common.

#ifndef WEFT_PLATFORMS_CLANG_CL_SDK_SRC_MODULE_H_
#define WEFT_PLATFORMS_CLANG_CL_SDK_SRC_MODULE_H_

using Function = void (*)();

// Runs this module's static constructors.
void InitializeModule();

// Those of the calling thread's thread_locals.
extern "C" void __dyn_tls_on_demand_init();

#endif  // WEFT_PLATFORMS_CLANG_CL_SDK_SRC_MODULE_H_
