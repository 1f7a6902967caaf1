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
#include <vector>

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
struct TableHeader {
  std::uint32_t values;
  std::uint32_t used_slots;  // Also counts those that were erased.
  std::uint64_t births;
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
          TableHeader{0, 0, before.births};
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

using BirthsAndKeys = std::vector<std::pair<std::uint64_t, std::uint64_t>>;

// The values whose keys pass the test.
template <typename Test>
BirthsAndKeys ListValues(const FiberRecord& fiber, Test test) {
  BirthsAndKeys values;
  values.reserve(HeaderOf(fiber).values);
  for (const LocalSlot& slot : SlotsOf(fiber)) {
    if (slot.value && test(slot.key)) values.emplace_back(slot.birth, slot.key);
  }
  return values;
}

void EraseLatestFirst(FiberRecord& fiber, BirthsAndKeys values) {
  std::sort(values.rbegin(), values.rend());
  for (const auto& [birth, key] : values) EraseLocal(fiber, key);
}

// A variable that is destroyed leaves its values in other fibers. Looking for
// them whenever the table fills keeps it in proportion to the live ones.
void EraseValuesOfDestroyedVariables(FiberRecord& fiber) {
  std::unique_lock lock(LocalsMutex());
  BirthsAndKeys values =
      ListValues(fiber, [](std::uint64_t key) { return !IsKeyInUse(key); });
  lock.unlock();
  EraseLatestFirst(fiber, std::move(values));
}

bool IsOverAligned(const LocalType& type) {
  return type.alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__;
}

void* Allocate(const LocalType& type) {
  return IsOverAligned(type)
             ? ::operator new(type.size, std::align_val_t{type.alignment})
             : ::operator new(type.size);
}

void Free(void* value, const LocalType& type) {
  IsOverAligned(type)
      ? ::operator delete(value, std::align_val_t{type.alignment})
      : ::operator delete(value);
}

}  // namespace

void* BuildLocal(FiberRecord& fiber, std::uint64_t key, const LocalType& type) {
  if (NeedsRebuilding(fiber)) {
    const bool is_first = !fiber.locals;
    if (!is_first) EraseValuesOfDestroyedVariables(fiber);
    if (is_first && fiber.kind == FiberKind::kThread)
      ListUntilThreadExit(fiber);
    Rebuild(fiber);
    // One of those destructors may have used the variable.
    if (const LocalSlot* slot = FindLocal(fiber, key)) return slot->value;
  }
  // Entered first, so that a collection during the constructor sees it.
  void* const value = Allocate(type);
  Insert(fiber, {key, value, &type, 0});
  const auto erase = [key](FiberRecord* owner) { EraseLocal(*owner, key); };
  std::unique_ptr<FiberRecord, decltype(erase)> if_it_throws(&fiber, erase);
  type.construct(value);
  FindLocal(*if_it_throws.release(), key)->birth = ++HeaderOf(fiber).births;
  return value;
}

void EraseLocal(FiberRecord& fiber, std::uint64_t key) noexcept {
  LocalSlot* const slot = FindLocal(fiber, key);
  if (!slot) return;
  const LocalSlot old =
      std::exchange(*slot, {LocalSlot::kErased, nullptr, nullptr, 0});
  --HeaderOf(fiber).values;
  if (old.birth != 0) old.type->destroy(old.value);
  Free(old.value, *old.type);
}

void DestroyLocals(FiberRecord& fiber) noexcept {
  if (!fiber.locals) return;
  // A destructor may build further values, which the next round finds.
  while (HeaderOf(fiber).values != 0) {
    EraseLatestFirst(fiber, ListValues(fiber, [](auto) { return true; }));
  }
  ::operator delete(&HeaderOf(fiber));
  fiber.locals = nullptr;
}

const ThreadWithLocals* FirstThreadWithLocals() noexcept {
  return first_thread;
}

}  // namespace weft::internal
