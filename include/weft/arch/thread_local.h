// Thread-local variables that are found afresh at each access. A compiler keeps
// the address of an ordinary thread_local across a switch, after which the
// context may be on another thread.
//
//   WEFT_DECLARE_THREAD_LOCAL(int, Depth, weft_depth)  // In a header.
//   WEFT_DEFINE_THREAD_LOCAL(int, weft_depth, 0)       // In one source file.
//   ++Depth();
//
// Never keep the reference across a switch. The type needs a constant
// initializer and no destructor, so that it also serves a thread that is
// ending.

#ifndef WEFT_ARCH_THREAD_LOCAL_H_
#define WEFT_ARCH_THREAD_LOCAL_H_

#include "weft/arch/attributes.h"
#include "weft/arch/backend.h"
#include "weft/arch/types.h"

// A back end may define a faster way than this call.
#ifndef WEFT_FIND_THREAD_LOCAL
#define WEFT_FIND_THREAD_LOCAL(address, symbol) address = symbol##_address()
#endif
// For a back end that caches each variable's address, and exports only that.
#ifndef WEFT_DECLARE_ADDRESS_CACHE
#define WEFT_DECLARE_ADDRESS_CACHE(symbol)
#define WEFT_DEFINE_ADDRESS_CACHE(symbol)
#define WEFT_CACHE_ADDRESS(symbol)
#define WEFT_THREAD_LOCAL_API WEFT_API
#else
#define WEFT_THREAD_LOCAL_API
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and names.
#define WEFT_DECLARE_THREAD_LOCAL(Type, Accessor, symbol)                     \
  WEFT_DECLARE_ADDRESS_CACHE(symbol)                                          \
  extern "C" WEFT_API WEFT_RETURNS_NONNULL void* symbol##_address() noexcept; \
  WEFT_ALWAYS_INLINE Type& Accessor() noexcept {                              \
    void* address;                                                            \
    WEFT_FIND_THREAD_LOCAL(address, symbol);                                  \
    return *static_cast<Type*>(address);                                      \
  }

#define WEFT_DEFINE_THREAD_LOCAL(Type, symbol, ...)                    \
  extern "C" {                                                         \
  WEFT_DEFINE_ADDRESS_CACHE(symbol)                                    \
  WEFT_THREAD_LOCAL_API WEFT_USED constinit thread_local Type symbol = \
      __VA_ARGS__;                                                     \
  WEFT_OPAQUE void* symbol##_address() noexcept {                      \
    WEFT_SIDE_EFFECT();                                                \
    WEFT_CACHE_ADDRESS(symbol);                                        \
    return &symbol;                                                    \
  }                                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)

#endif  // WEFT_ARCH_THREAD_LOCAL_H_
