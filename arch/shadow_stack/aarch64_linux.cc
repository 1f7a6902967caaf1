// AArch64's Guarded Control Stack.

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

#include "arch/shadow_stack/shadow_stack.h"
#include "weft/arch/arch.h"

namespace weft::arch {
namespace {

// From Linux 6.13's headers, which are newer than some toolchains.
constexpr int kMapShadowStack = 453;
constexpr unsigned kSetToken = 1;
constexpr unsigned kSetMarker = 2;

// For the calls of signal handlers that run on an alternate stack.
constexpr std::size_t kSpareBytes = 4096;

}  // namespace

bool ShadowStacksAreOn() noexcept {
  // CHKFEAT clears bit 0 if it is on, and older CPUs ignore the instruction.
  register std::uint64_t x16 asm("x16") = 1;
  asm volatile("hint 40" : "+r"(x16));
  return x16 == 0;
}

ShadowStack AddShadowStack(void* frame, std::size_t stack_bytes) noexcept {
  // A call takes 8 bytes here, and at least 16 of the ordinary stack.
  const std::size_t size = stack_bytes / 16 * 8 + kSpareBytes;
  const auto address =
      syscall(kMapShadowStack, nullptr, size, kSetToken | kSetMarker);
  if (address == -1) return {};
  auto* base = reinterpret_cast<std::byte*>(address);
  auto& primed = *static_cast<internal::Frame*>(frame);
  primed.gcs_flag = std::uint32_t{1} << (WEFT_CONTROL_GCS_BIT - 32);
  primed.gcs = base + size - 16;  // The cap, below the marker.
  return {base, size};
}

void FreeShadowStack(const ShadowStack& stack) noexcept {
  if (stack.base) munmap(stack.base, stack.size);
}

}  // namespace weft::arch
