// A fiber's table of fiber-local values; weft/fiber_local.h has the search.
//
// A value's destructor may use other variables and so move the table. Nothing
// here keeps a slot's address across one.

#ifndef WEFT_RUNTIME_FIBER_LOCAL_TABLE_H_
#define WEFT_RUNTIME_FIBER_LOCAL_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/base/process.h"
#include "weft/fiber_local.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {

// It lies just before a value, in the same allocation. A fiber's values are
// linked in the order of their construction, so ending them needs no memory.
struct LocalNode {
  LocalNode* earlier;
  LocalNode* later;
  std::uint64_t key;
  const LocalType* type;
  bool is_constructed;
};

inline LocalNode& NodeOf(const LocalSlot& slot) noexcept {
  return static_cast<LocalNode*>(slot.value)[-1];
}

// Those without a value have a null one.
inline std::span<LocalSlot> SlotsOf(const FiberRecord& fiber) noexcept {
  return {fiber.locals, fiber.locals ? std::size_t{fiber.local_mask} + 1 : 0};
}

// Gives the value for `key`, after building one if `fiber` has none.
void* BuildLocal(FiberRecord& fiber, std::uint64_t key, const LocalType& type);

// Destroys the value for `key`, if `fiber` has one.
void EraseLocal(FiberRecord& fiber, std::uint64_t key) noexcept;

// A thread that has values of its own, outside any fiber.
struct ThreadWithLocals : os::ThreadExitHook {
  FiberRecord* record;
  ThreadWithLocals* later;
  ThreadWithLocals** link;  // What points to this one.
};

// It takes no lock, so the other threads must be stopped.
const ThreadWithLocals* FirstThreadWithLocals() noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_FIBER_LOCAL_TABLE_H_
