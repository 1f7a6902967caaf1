// unwinder.h for the MSVC ABI, by the system's unwinder.

#ifndef WEFT_RUNTIME_BASE_UNWINDER_MSVC_H_
#define WEFT_RUNTIME_BASE_UNWINDER_MSVC_H_

#include <cstdint>

#include "arch/win64/unwind.h"
#include "weft/arch/attributes.h"

namespace weft::internal {

struct CallFrame {
  std::uintptr_t pc() const { return frame.pc; }
  bool is_exact() const { return frame.is_exact; }
  std::uintptr_t sp() const { return frame.sp; }
  std::uintptr_t function() const { return frame.function; }

  const arch::UnwoundFrame& frame;
};

template <typename Visit>
WEFT_ALWAYS_INLINE void WalkStack(Visit visit) {
  arch::Unwind(
      [](const arch::UnwoundFrame& frame, void* argument) {
        return (*static_cast<Visit*>(argument))(CallFrame{frame});
      },
      &visit);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_UNWINDER_MSVC_H_
