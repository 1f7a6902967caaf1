#include "runtime/stack/lookup.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <span>

#include "runtime/stack/slab.h"
#include "runtime/stack/stack_index.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {

void ForEachStack(const StackClient& client, void (*visit)(StackRecord&, void*),
                  void* argument) {
  const SlabReader reader;
  for (Slab* slab = reader.first(); slab; slab = slab->next_mapped()) {
    for (StackRecord& stack : slab->records()) {
      if (stack.client == &client) visit(stack, argument);
    }
  }
}

const StackRecord* FindPooledStack(const void* address) noexcept {
  return SlabReader().Find(address);
}

bool IsOnStackWithin(std::span<const std::byte> outer,
                     const std::byte* address) noexcept {
  const StackRecord* inner =
      FindRunningBorrowedStack(reinterpret_cast<std::uintptr_t>(address));
  return inner && inner->top - inner->limit < std::ssize(outer);
}

}  // namespace weft::internal
