#include "runtime/stack/lookup.h"

#include <cstddef>

#include "runtime/stack/borrowed_tops.h"
#include "runtime/stack/slab.h"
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

bool MayHoldBorrowedTop(const std::byte* lowest,
                        const std::byte* highest) noexcept {
  return borrowed_tops.MayHaveOneIn(lowest, highest);
}

}  // namespace weft::internal
