// Leads a backtrace through a Link. ARM's unwind tables have no conditions, so
// the trampoline of a linked stack has this routine instead.

#include <unwind.h>

#include <cstdint>

#include "weft/arch/arch.h"

extern "C" _Unwind_Reason_Code weft_arch_follow_link(_Unwind_State state,
                                                     _Unwind_Control_Block*,
                                                     _Unwind_Context* context) {
  const auto* link =
      reinterpret_cast<const weft::arch::Link*>(_Unwind_GetGR(context, 6));
  const bool backtrace = state == (_US_VIRTUAL_UNWIND_FRAME | _US_FORCE_UNWIND);
  if (!backtrace) return _URC_FAILURE;
  if (!link->frame) return _URC_END_OF_STACK;

  const auto* words = static_cast<const std::uintptr_t*>(link->frame);
  const std::uintptr_t* end = words + WEFT_FRAME_SPAN / sizeof(*words);
  for (int r = 4; r <= 11; ++r) _Unwind_SetGR(context, r, words[r - 2]);
  _Unwind_SetGR(context, 13, reinterpret_cast<std::uintptr_t>(end));
  _Unwind_SetGR(context, 15, end[-1]);
  return _URC_CONTINUE_UNWIND;
}
