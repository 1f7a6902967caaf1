// The lazy save of ZA, as AAPCS64 defines it. Instructions are given as
// numbers, for assemblers that know no SME.

#include <cstddef>
#include <cstdint>

#include "weft/arch/lazy_state.h"

#if defined(__linux__)
#include <sys/auxv.h>
#elif defined(__APPLE__)
extern "C" int sysctlbyname(const char*, void*, std::size_t*, void*,
                            std::size_t);
#endif

namespace weft::arch {
namespace {

// What TPIDR2_EL0 points to while a save is pending.
struct SaveRequest {
  std::byte* buffer;
  std::uint16_t slices;
};

}  // namespace

void LazyState::Detect() noexcept {
#if defined(__linux__)
  constexpr unsigned long kHwcap2Sme = 1 << 23;
  has_sme_ = getauxval(AT_HWCAP2) & kHwcap2Sme;
#elif defined(__APPLE__)
  int value = 0;
  std::size_t size = sizeof value;
  sysctlbyname("hw.optional.arm.FEAT_SME", &value, &size, nullptr, 0);
  has_sme_ = value != 0;
#endif
}

void LazyState::Save() const noexcept {
  if (!IsLive()) return;
  const SaveRequest* request;
  asm volatile("mrs %0, s3_3_c13_c0_5" : "=r"(request));  // tpidr2_el0
  if (request && request->buffer) {
    register std::byte* x9 asm("x9") = request->buffer;
    for (std::uint32_t slice = 0; slice < request->slices; ++slice) {
      register std::uint32_t w12 asm("w12") = slice;
      asm volatile(
          ".inst 0xe1200120\n"  // str za[w12, 0], [x9]
          ".inst 0x04295829"    // addsvl x9, x9, 1
          : "+r"(x9)
          : "r"(w12)
          : "memory");
    }
  }
  // A null request tells its owner to load ZA again.
  asm volatile(
      "msr s3_3_c13_c0_5, xzr\n"
      ".inst 0xd503447f"  // smstop za
      :
      :
      : "memory");
}

}  // namespace weft::arch
