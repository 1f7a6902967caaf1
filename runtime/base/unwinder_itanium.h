// unwinder.h for the Itanium C++ ABI.

#ifndef WEFT_RUNTIME_BASE_UNWINDER_ITANIUM_H_
#define WEFT_RUNTIME_BASE_UNWINDER_ITANIUM_H_

#include <unwind.h>

#include <cstdint>

#include "weft/arch/attributes.h"

namespace weft::internal {

struct CallFrame {
  std::uintptr_t pc() const {
    int is_exact = 0;
    return _Unwind_GetIPInfo(context, &is_exact);
  }
  bool is_exact() const {
    int is_exact = 0;
    [[maybe_unused]] const auto pc = _Unwind_GetIPInfo(context, &is_exact);
    return is_exact != 0;
  }
  std::uintptr_t sp() const { return _Unwind_GetCFA(context); }
  std::uintptr_t function() const { return _Unwind_GetRegionStart(context); }

  _Unwind_Context* context;
};

template <typename Visit>
WEFT_ALWAYS_INLINE void WalkStack(Visit visit) {
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* argument) {
        return (*static_cast<Visit*>(argument))(CallFrame{context})
                   ? _URC_NO_REASON
                   : _URC_END_OF_STACK;
      },
      &visit);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_UNWINDER_ITANIUM_H_
