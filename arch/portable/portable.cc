// The out-of-line switches of a back end with no assembly.

#include <cstdint>

#include "weft/arch/arch.h"

weft::arch::Transfer weft_arch_switch(void** old_sp, void* new_sp,
                                      void* data) noexcept {
  return weft::arch::SwitchAndPublish(old_sp, new_sp, data);
}

std::int32_t weft_arch_switch_for_status(void** old_sp, void* new_sp,
                                         void* data) noexcept {
  return static_cast<std::int32_t>(reinterpret_cast<std::intptr_t>(
      weft::arch::SwitchAndPublish(old_sp, new_sp, data).data));
}
