// Switches that inform the sanitizers and Valgrind. A hardware shadow stack
// counts as such a tool, since it too needs something for each context.
//
// A tool is found at run time, so one build of Weft serves programs with
// and without one, and a program without pays nothing.

#ifndef WEFT_RUNTIME_CONTEXT_ANNOTATION_H_
#define WEFT_RUNTIME_CONTEXT_ANNOTATION_H_

#include <cstddef>

#include "weft/arch/arch.h"
#include "weft/internal/switch.h"

namespace weft::internal {

// Whether such a tool is present. The answer never changes within a process.
bool SwitchesAreAnnotated() noexcept;

Primed AnnotatedPrime(const arch::StackExtent& stack, arch::Entry entry,
                      void* argument, arch::FpControl fp, arch::Link* link,
                      const std::byte* body_end) noexcept;
arch::Transfer AnnotatedSwitch(void** old_sp, void* new_sp, void* data,
                               arch::Fp fp) noexcept;
[[noreturn]] void AnnotatedLeave(void* new_sp, void* data,
                                 arch::Fp fp) noexcept;
void AnnotatedCallOnStack(const arch::StackExtent& stack,
                          void (*function)(void*), void* argument,
                          Annotation*& annotation) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_CONTEXT_ANNOTATION_H_
