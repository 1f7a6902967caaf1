// For targets that have no sanitizers.

#include "runtime/context/annotation.h"

namespace weft::internal {

bool SwitchesAreAnnotated() noexcept { return false; }

Primed AnnotatedPrime(const arch::StackExtent&, arch::Entry, void*,
                      arch::FpControl, arch::Link*) noexcept {
  __builtin_trap();
}
arch::Transfer AnnotatedSwitch(void**, void*, void*, arch::Fp) noexcept {
  __builtin_trap();
}
void AnnotatedLeave(void*, void*, arch::Fp) noexcept { __builtin_trap(); }
void AnnotatedCallOnStack(const arch::StackExtent&, void (*)(void*),
                          void*) noexcept {
  __builtin_trap();
}
void AnnotatedRetire(Annotation*) noexcept { __builtin_trap(); }

}  // namespace weft::internal
