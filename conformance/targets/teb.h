// What the thread's environment block (TEB) says about the running stack.

#ifndef WEFT_CONFORMANCE_TARGETS_TEB_H_
#define WEFT_CONFORMANCE_TARGETS_TEB_H_

#include <windows.h>

#include <cstddef>

#include "weft/arch/attributes.h"

namespace weft {

// NtCurrentTeb draws a false -Warray-bounds from GCC 12.
inline volatile NT_TIB* Tib() {
  const volatile DWORD offset = offsetof(NT_TIB, Self);
#ifdef _WIN64
  return reinterpret_cast<NT_TIB*>(__readgsqword(offset));
#else
  return reinterpret_cast<NT_TIB*>(__readfsdword(offset));
#endif
}

struct Bounds {
  static Bounds Current() {
    const auto* block = Tib();
    Bounds bounds = {block->ExceptionList, block->StackBase, block->StackLimit};
    ULONG_PTR high;
    GetCurrentThreadStackLimits(&bounds.deallocation, &high);
    SetThreadStackGuarantee(&bounds.guarantee);  // Zero only asks.
    return bounds;
  }
  bool operator==(const Bounds&) const = default;

  void* exception_list;
  void* base;
  void* limit;
  ULONG_PTR deallocation = 0;
  ULONG guarantee = 0;
};

// Each level's frame is large enough to be probed with __chkstk.
WEFT_NOINLINE inline int Descend(int levels, void (*at_bottom)()) {
  char array[64 << 10];
  volatile char* const volatile frame = array;  // Or Clang keeps one byte.
  frame[0] = 1;
  levels > 1 ? void(Descend(levels - 1, at_bottom)) : at_bottom();
  return frame[0];
}

}  // namespace weft

#endif  // WEFT_CONFORMANCE_TARGETS_TEB_H_
