// Memory straight from the system. The heap and the stack pool both have locks,
// which a stopped or interrupted thread may hold. These calls take none, and
// leave errno alone.

#ifndef WEFT_RUNTIME_GUEST_MAPPING_H_
#define WEFT_RUNTIME_GUEST_MAPPING_H_

#include <cstddef>

#include "weft/arch/types.h"

namespace weft::guest::internal {

// Page-aligned memory with any contents, which a leak checker searches for
// pointers. Null if there is none to be had.
void* MapData(std::size_t bytes);
void UnmapData(void* memory, std::size_t bytes);

// A guarded stack, and above its top some data as from MapData.
struct MappedStack {
  void* data() const { return extent.top; }

  arch::StackExtent extent;
  std::size_t data_bytes;
};

// The data is null if there is no memory to be had.
MappedStack MapStack(std::size_t stack_bytes, std::size_t data_bytes);
// By value, since the caller's copy may lie in the mapping.
void UnmapStack(MappedStack stack);

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_MAPPING_H_
