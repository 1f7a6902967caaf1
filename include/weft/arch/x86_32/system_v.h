// The counterpart of win32.h for systems that know nothing of the running
// stack.

#ifndef WEFT_ARCH_X86_32_SYSTEM_V_H_
#define WEFT_ARCH_X86_32_SYSTEM_V_H_

#include "weft/arch/types.h"

namespace weft::arch::internal {

struct StackFields {};
struct StackBottom {};

inline void DescribeStack(const StackExtent&, StackFields&,
                          StackBottom&) noexcept {}

}  // namespace weft::arch::internal

#endif  // WEFT_ARCH_X86_32_SYSTEM_V_H_
