// What the tools know about one context.

#ifndef WEFT_RUNTIME_CONTEXT_ANNOTATION_RECORD_H_
#define WEFT_RUNTIME_CONTEXT_ANNOTATION_RECORD_H_

#include <cstddef>
#include <cstdint>

#include "arch/shadow_stack/shadow_stack.h"
#include "runtime/context/annotation_roots.h"
#include "weft/arch/arch.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {

// How much of a new stack is written before memcheck sees the stack pointer
// move there. It must be told that these bytes may be used.
inline constexpr std::size_t kFirstBytes = arch::kPrimedBytes + 512;

// A context that Weft created has its annotation on the heap. A thread's own
// stack has one only while it is suspended.
struct Annotation {
  // Empty where no tool knows the bounds of a thread's stack.
  arch::StackExtent stack = {};
  // Where it is suspended. Null while it runs, and once it has left.
  void* frame = nullptr;

  void* fake_stack = nullptr;
  void* tsan_fiber = nullptr;
  LeakRoots roots;

  // The rest is for primed contexts.
  arch::Entry entry = nullptr;
  void* argument = nullptr;
  // Covers the context's body, which is stored above `stack.top`.
  LeakRoots body_roots;
  // A pooled stack that is used in place of one that the tools cannot work on.
  StackRecord* substitute = nullptr;
  std::uintptr_t valgrind_stack = 0;
  arch::ShadowStack shadow;
  void* owned = nullptr;  // The handle of arch::Own.
};

// Records that `annotation` is suspended at `frame`, where a switch finds it.
void Park(Annotation& annotation, void* frame) noexcept;

// The entry of every annotated context. Its argument is the Annotation. It is
// not noexcept, so that pthread_exit may pass.
void StartAnnotated(void* data, void* from, void* argument);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_CONTEXT_ANNOTATION_RECORD_H_
