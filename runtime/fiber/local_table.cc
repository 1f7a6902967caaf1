#include "runtime/fiber/local_table.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <span>
#include <utility>

#include "runtime/base/process.h"
#include "runtime/fiber/local_keys.h"
#include "weft/arch/attributes.h"
#include "weft/fiber_local.h"
#include "weft/internal/fiber_life.h"
#include "weft/internal/fiber_record.h"

namespace weft::internal {
namespace {

constexpr std::size_t kLeastSlots = 4;

// It lies just before the slots, in the same allocation.
struct alignas(LocalSlot) TableHeader {
  std::uint32_t values;
  std::uint32_t used_slots;  // Also counts those that were erased.
  LocalNode* latest;
};

TableHeader& HeaderOf(const FiberRecord& fiber) {
  return reinterpret_cast<TableHeader*>(fiber.locals)[-1];
}

// Needs LocalsMutex.
constinit ThreadWithLocals* first_thread = nullptr;

void Unlink(ThreadWithLocals& thread) {
  *thread.link = thread.later;
  if (thread.later) thread.later->link = thread.link;
}

// The records of the other threads lie in memory that the child may reuse.
void ForgetOtherThreadsInChild() {
  os::AroundFork(nullptr, nullptr, [] {
    const FiberRecord* own = RunningSlot();
    while (own && own->kind != FiberKind::kThread) own = own->parent;
    for (auto* thread = first_thread; thread; thread = thread->later) {
      if (thread->record != own) Unlink(*thread);
    }
  });
}
WEFT_RUN_AT_LOAD(ForgetOtherThreadsInChild);

// The hook runs after the thread's thread_local destructors, which may use
// values. The main thread's values end with their variables instead.
void ListUntilThreadExit(FiberRecord& record) {
  auto thread = std::make_unique<ThreadWithLocals>();
  thread->record = &record;
  thread->run = [](os::ThreadExitHook* hook) noexcept {
    const std::unique_ptr<ThreadWithLocals> ending(
        static_cast<ThreadWithLocals*>(hook));
    DestroyLocals(*ending->record);
    const std::lock_guard lock(LocalsMutex());
    Unlink(*ending);
  };
  if (!os::AtThreadExit(thread.get())) return;
  const std::lock_guard lock(LocalsMutex());
  thread->link = &first_thread;
  thread->later = first_thread;
  if (first_thread) first_thread->link = &thread->later;
  first_thread = thread.release();
}

// The table has an empty slot, and no value for the key.
void Insert(FiberRecord& fiber, const LocalSlot& slot) {
  auto at = static_cast<std::uint32_t>(slot.key);
  while (fiber.locals[at & fiber.local_mask].value) at += ProbeStep(slot.key);
  LocalSlot& place = fiber.locals[at & fiber.local_mask];
  if (place.key == LocalSlot::kEmpty) ++HeaderOf(fiber).used_slots;
  ++HeaderOf(fiber).values;
  place = slot;
}

// Gives the fiber a table that is at most half full, with no erased slots.
void Rebuild(FiberRecord& fiber) {
  const std::span<LocalSlot> old = SlotsOf(fiber);
  const TableHeader before = fiber.locals ? HeaderOf(fiber) : TableHeader();
  const std::size_t count = std::max(
      std::bit_ceil(2 * (std::size_t{before.values} + 1)), kLeastSlots);
  auto* header =
      ::new (::operator new(sizeof(TableHeader) + count * sizeof(LocalSlot)))
          TableHeader{0, 0, before.latest};
  auto* slots = reinterpret_cast<LocalSlot*>(header + 1);
  std::uninitialized_value_construct_n(slots, count);
  void* const old_memory = fiber.locals ? &HeaderOf(fiber) : nullptr;
  fiber.locals = slots;
  fiber.local_mask = static_cast<std::uint32_t>(count - 1);
  for (const LocalSlot& slot : old) {
    if (slot.value) Insert(fiber, slot);
  }
  ::operator delete(old_memory);
}

bool NeedsRebuilding(const FiberRecord& fiber) {
  if (!fiber.locals) return true;
  const std::size_t count = SlotsOf(fiber).size();
  const TableHeader& header = HeaderOf(fiber);
  return header.used_slots >= count / 4 * 3 ||
         std::size_t{header.values} + 1 < count / 8;
}

void LinkAsLatest(TableHeader& header, LocalNode& node) {
  node.later = nullptr;
  node.earlier = std::exchange(header.latest, &node);
  if (node.earlier) node.earlier->later = &node;
}

void Unlink(TableHeader& header, const LocalNode& node) {
  (node.later ? node.later->earlier : header.latest) = node.earlier;
  if (node.earlier) node.earlier->later = node.later;
}

bool IsOverAligned(const LocalType& type) {
  return type.alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__;
}

// Room for the node, rounded up to keep the value aligned.
std::size_t ValueOffset(const LocalType& type) {
  return (sizeof(LocalNode) + type.alignment - 1) & ~(type.alignment - 1);
}

LocalNode& NewNode(std::uint64_t key, const LocalType& type) {
  const std::size_t size = ValueOffset(type) + type.size;
  void* const memory =
      IsOverAligned(type)
          ? ::operator new(size, std::align_val_t{type.alignment})
          : ::operator new(size);
  void* const value = static_cast<std::byte*>(memory) + ValueOffset(type);
  return *::new (static_cast<LocalNode*>(value) - 1)
      LocalNode{nullptr, nullptr, key, &type, false};
}

// The node is in no table.
void DeleteNode(LocalNode& node) {
  const LocalType& type = *node.type;
  if (node.is_constructed) type.destroy(&node + 1);
  void* const memory =
      reinterpret_cast<std::byte*>(&node + 1) - ValueOffset(type);
  if (IsOverAligned(type)) {
    ::operator delete(memory, std::align_val_t{type.alignment});
  } else {
    ::operator delete(memory);
  }
}

LocalNode& TakeOut(FiberRecord& fiber, LocalSlot& slot) {
  LocalNode& node = NodeOf(slot);
  slot = {LocalSlot::kErased, nullptr};
  --HeaderOf(fiber).values;
  Unlink(HeaderOf(fiber), node);
  return node;
}

// A variable that is destroyed leaves its values in other fibers. Looking for
// them whenever the table fills keeps it in proportion to the live ones.
void EraseValuesOfDestroyedVariables(FiberRecord& fiber) {
  LocalNode* unused = nullptr;
  {
    const std::lock_guard lock(LocalsMutex());
    for (LocalSlot& slot : SlotsOf(fiber)) {
      if (!slot.value || IsKeyInUse(slot.key)) continue;
      LocalNode& node = TakeOut(fiber, slot);
      node.earlier = std::exchange(unused, &node);
    }
  }
  while (unused) DeleteNode(*std::exchange(unused, unused->earlier));
}

}  // namespace

void* BuildLocal(FiberRecord& fiber, std::uint64_t key, const LocalType& type) {
  if (NeedsRebuilding(fiber)) {
    if (fiber.locals) {
      EraseValuesOfDestroyedVariables(fiber);
      // One of those destructors may have used the variable.
      if (const LocalSlot* slot = FindLocal(fiber, key)) return slot->value;
    } else if (fiber.kind == FiberKind::kThread) {
      ListUntilThreadExit(fiber);
    }
    Rebuild(fiber);
  }
  // Entered first, so that a collection during the constructor sees it.
  LocalNode& node = NewNode(key, type);
  void* const value = &node + 1;
  Insert(fiber, {key, value});
  LinkAsLatest(HeaderOf(fiber), node);
  const auto erase_if_unbuilt = [&fiber](LocalNode* entered) {
    if (!entered->is_constructed) EraseLocal(fiber, entered->key);
  };
  const std::unique_ptr<LocalNode, decltype(erase_if_unbuilt)> guard(
      &node, erase_if_unbuilt);
  type.construct(value);
  node.is_constructed = true;
  // It must end before any values that its constructor built.
  Unlink(HeaderOf(fiber), node);
  LinkAsLatest(HeaderOf(fiber), node);
  return value;
}

void EraseLocal(FiberRecord& fiber, std::uint64_t key) noexcept {
  if (LocalSlot* slot = FindLocal(fiber, key))
    DeleteNode(TakeOut(fiber, *slot));
}

void DestroyLocals(FiberRecord& fiber) noexcept {
  if (!fiber.locals) return;
  // A destructor may build further values, which are then the latest.
  while (const LocalNode* latest = HeaderOf(fiber).latest)
    EraseLocal(fiber, latest->key);
  ::operator delete(&HeaderOf(fiber));
  fiber.locals = nullptr;
}

const ThreadWithLocals* FirstThreadWithLocals() noexcept {
  return first_thread;
}

}  // namespace weft::internal
