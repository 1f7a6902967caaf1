// weft_arch_switch where a Transfer is returned through memory. No caller can
// reach such a function by a tail call, so assembly would gain nothing.

#include "weft/arch/arch.h"

weft::arch::Transfer weft_arch_switch(void** old_sp, void* new_sp,
                                      void* data) noexcept {
  return weft::arch::SwitchAndPublish(old_sp, new_sp, data);
}
