#include <windows.h>

#include "runtime/base/modules.h"

namespace weft::internal::os {

void PinModule() noexcept {
  static const wchar_t marker = 0;
  HMODULE module;
  GetModuleHandleExW(
      GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
      &marker, &module);
}

int AskCopies(const void*) noexcept { return 0; }

}  // namespace weft::internal::os
