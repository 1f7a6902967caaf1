#include "arch/win64/unwind.h"

#include <windows.h>

#include <cstdint>

#include "weft/arch/attributes.h"

namespace weft::arch {

WEFT_NOINLINE void Unwind(bool (*visit)(const UnwoundFrame&, void*),
                          void* argument) noexcept {
  static const auto dispatcher = reinterpret_cast<std::uintptr_t>(
      GetProcAddress(GetModuleHandleW(L"ntdll"), "KiUserExceptionDispatcher"));
  ULONG_PTR lowest;
  ULONG_PTR highest;
  GetCurrentThreadStackLimits(&lowest, &highest);
  CONTEXT registers;
  RtlCaptureContext(&registers);
  bool is_exact = false;
  for (bool is_own = true;
       registers.Rip != 0 && lowest <= registers.Rsp && registers.Rsp < highest;
       is_own = false) {
    DWORD64 image;
    auto* entry = RtlLookupFunctionEntry(registers.Rip, &image, nullptr);
    const std::uintptr_t function = entry ? image + entry->BeginAddress : 0;
    if (!is_own &&
        !visit({registers.Rip, registers.Rsp, function, is_exact}, argument)) {
      return;
    }
    if (entry) {
      DWORD64 frame;
      void* data;
      RtlVirtualUnwind(UNW_FLAG_NHANDLER, image, registers.Rip, entry,
                       &registers, &data, &frame, nullptr);
    } else if (is_exact) {
      registers.Rip = *reinterpret_cast<const DWORD64*>(registers.Rsp);
      registers.Rsp += sizeof(DWORD64);
    } else {
      return;  // A caller is no leaf, so this is code without unwind data.
    }
    is_exact = function == dispatcher;
  }
}

}  // namespace weft::arch
