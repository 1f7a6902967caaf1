// An extension is a pooled stack onto which EnsureStack has moved a call.
//
//   a fiber's stack ──extension──▶ extension ──extension──▶ extension
//
// It belongs to the stack that the call came from, and not to the call's frame,
// because that frame may be dropped: by longjmp, or with a fiber that is never
// unwound. A stack has one thread of control. So once code runs on it again, or
// it is released, its extensions are known to be unused.

#ifndef WEFT_RUNTIME_FIBER_STACK_EXTENSION_H_
#define WEFT_RUNTIME_FIBER_STACK_EXTENSION_H_

#include <cstddef>
#include <new>
#include <span>

#include "weft/internal/context_record.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {

// What an extension keeps in its StackRecord.
struct ExtensionRecord {
  ContextRecord call;
  // The first stack of the chain, if it has a record. It gives reports a name.
  const StackRecord* origin;
  // If the call came from a thread's own stack: the part of that in use.
  std::span<const std::byte> thread_frames;
};

extern const StackClient kExtensionClient;

inline const ExtensionRecord& ExtensionOn(const StackRecord& stack) noexcept {
  return *std::launder(
      reinterpret_cast<const ExtensionRecord*>(stack.client_data));
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_FIBER_STACK_EXTENSION_H_
