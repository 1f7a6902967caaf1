// Tables that tell a debugger where Weft keeps its fibers, so that it needs no
// debug information. tools/gdb/weft_gdb/fibers.py reads them by name.

#ifndef WEFT_RUNTIME_BASE_DEBUG_LAYOUT_H_
#define WEFT_RUNTIME_BASE_DEBUG_LAYOUT_H_

#include <cstddef>

namespace weft::internal {

// A table ends with an entry that has no name.
struct DebugEntry {
  const char* name = nullptr;
  // An entry has one of these two.
  std::size_t number = 0;
  const void* address = nullptr;
};

// A linker drops a table that no code refers to.
inline void KeepLinked(const DebugEntry* table) noexcept {
  const DebugEntry* volatile reference = table;
  static_cast<void>(reference);
}

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_DEBUG_LAYOUT_H_
