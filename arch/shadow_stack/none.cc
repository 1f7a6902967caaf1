// For back ends that do not switch shadow stacks. Their objects do not claim
// to, so the loader leaves shadow stacks off.

#include "arch/shadow_stack/shadow_stack.h"

namespace weft::arch {

bool ShadowStacksAreOn() noexcept { return false; }

ShadowStack AddShadowStack(void* /*frame*/,
                           std::size_t /*stack_bytes*/) noexcept {
  return {};
}

void FreeShadowStack(const ShadowStack& /*stack*/) noexcept {}

}  // namespace weft::arch
