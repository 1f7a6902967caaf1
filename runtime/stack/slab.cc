#include "runtime/stack/slab.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <system_error>

#include "runtime/base/debug_layout.h"
#include "runtime/base/sanitizers.h"
#include "runtime/stack/os.h"
#include "runtime/stack/stack_index.h"
#include "weft/arch/attributes.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft::internal {
namespace {

static_assert(sizeof(StackRecord) < 192 + sizeof(arch::Growth) + 1);

// Tops at one page offset would compete for the same cache sets. The offsets
// stay in the upper half of a 4 KiB page, so a shallow fiber needs no second.
constexpr std::size_t kStaggerStep = 64;
constexpr std::size_t kStaggerSteps = 32;

constexpr std::size_t kGuardBatch = 32;

constinit std::atomic<Slab*> first_mapped = nullptr;
constinit std::atomic<std::size_t> readers = 0;

std::size_t RoundUpToPage(std::size_t bytes) {
  const std::size_t mask = os::PageBytes() - 1;
  return (bytes + mask) & ~mask;
}

std::size_t OffsetOfRecord(std::size_t slot) {
  return sizeof(Slab) + slot * sizeof(StackRecord);
}

std::size_t TableBytes(std::size_t slots) {
  return RoundUpToPage(OffsetOfRecord(slots));
}

// Depends only on where the slot is. StackBounds keeps its answer while a slab
// exists, so a slot that is closed and carved again must get the same top.
std::byte* StaggeredTop(std::byte* slot_end, std::size_t slot_bytes) {
  if (slot_bytes == 0) return slot_end;
  const std::size_t position =
      reinterpret_cast<std::uintptr_t>(slot_end) / slot_bytes;
  return slot_end - position % kStaggerSteps * kStaggerStep;
}

}  // namespace

constinit std::size_t own_mapping_budget = 4096;

// GCC and Clang lay out mixed public and private members in order.
WEFT_IGNORE_WARNING("-Winvalid-offsetof")
struct SlabLayout {
  static constexpr std::size_t kCarved = offsetof(Slab, carved_);
  static constexpr std::size_t kNext = offsetof(Slab, next_mapped_);
};

extern "C" WEFT_API constinit const DebugEntry weft_debug_stacks[] = {
    {"slabs", 0, &first_mapped},
    {"slab.size", sizeof(Slab)},
    {"slab.carved", SlabLayout::kCarved},
    {"slab.next", SlabLayout::kNext},
    {"stack.size", sizeof(StackRecord)},
    {"stack.limit", offsetof(StackRecord, limit)},
    {"stack.top", offsetof(StackRecord, top)},
    {"stack.client", offsetof(StackRecord, client)},
    {"stack.hibernation", offsetof(StackRecord, hibernation)},
    {}};

std::size_t Slab::SlotBytes(std::size_t size_class) noexcept {
  if (size_class == kBorrowedClass) return 0;
  return os::GuardBytes() +
         RoundUpToPage(kClassBytes[size_class] + kStaggerStep * kStaggerSteps);
}

Slab::Slab(std::size_t size_class, std::size_t slots,
           std::size_t bytes) noexcept
    : size_class_(size_class),
      slots_(slots),
      slot_bytes_(SlotBytes(size_class)),
      bytes_(bytes) {}

Slab* Slab::Create(std::size_t size_class, std::size_t slots,
                   std::error_code& error) noexcept {
  const std::size_t table_bytes = TableBytes(slots);
  const std::size_t page = os::PageBytes();
  const std::size_t bytes = table_bytes + slots * SlotBytes(size_class) + page;
  std::byte* memory = os::Reserve(bytes, table_bytes, error);
  if (!memory) return nullptr;
  auto* slab = ::new (memory) Slab(size_class, slots, bytes);
  if (!AddToIndex(*slab, {memory, bytes})) {
    os::Unreserve({memory, bytes});
    error = StackError::kMemory;
    return nullptr;
  }
  if (size_class != kBorrowedClass && slots <= own_mapping_budget) {
    own_mapping_budget -= slots;
    slab->guard_kind_ = os::GuardKind::kOwnMapping;
    os::EndMapping({slab->SlotEnd(0), page});
  }
  KeepLinked(weft_debug_stacks);
  // Records point to the heap.
  if (lsan::AddRoots) lsan::AddRoots(slab, TableBytes(slots));
  Slab* next = first_mapped;
  if (next) next->mapped_link_ = &slab->next_mapped_;
  slab->next_mapped_ = next;
  slab->mapped_link_ = &first_mapped;
  first_mapped = slab;
  return slab;
}

bool Slab::TryDestroy(Slab* slab) noexcept {
  Slab* next = slab->next_mapped_;
  std::atomic<Slab*>* link = slab->mapped_link_;
  const std::size_t table_bytes = TableBytes(slab->slots_);
  const std::size_t own_mappings =
      slab->guard_kind_ == os::GuardKind::kOwnMapping ? slab->slots_ : 0;
  const os::Pages memory = {reinterpret_cast<std::byte*>(slab), slab->bytes_};
  // First, since the addresses may be a new thread's stack at once.
  RemoveFromIndex(slab, memory);
  // A reader that arrives after this test can no longer reach the slab.
  *link = next;
  if (readers != 0 || !os::Unreserve(memory)) {
    *link = slab;
    AddToIndex(*slab, memory);  // It needs no memory just after a removal.
    return false;
  }
  if (next) next->mapped_link_ = link;
  own_mapping_budget += own_mappings;
  if (lsan::RemoveRoots) lsan::RemoveRoots(slab, table_bytes);
  return true;
}

std::byte* Slab::SlotEnd(std::size_t slot) noexcept {
  return reinterpret_cast<std::byte*>(this) + bytes_ - os::PageBytes() -
         slot * slot_bytes_;
}

StackRecord& Slab::Carve() noexcept {
  while (taken_[lowest_free_]) ++lowest_free_;
  const std::size_t slot = lowest_free_;
  taken_[slot] = true;
  auto* stack = ::new (records().data() + slot) StackRecord();
  stack->slot = static_cast<std::uint8_t>(slot);
  stack->copy = ThisCopy();
  stack->size_class = static_cast<std::uint8_t>(size_class_);
  stack->top = StaggeredTop(SlotEnd(slot), slot_bytes_);
  if (slot == carved_) carved_ = slot + 1;
  return *stack;
}

os::Pages Slab::GuardOf(std::size_t slot) noexcept {
  return {SlotEnd(slot + 1), os::GuardBytes()};
}

// Gives whether the slot has its guard. If it has none yet, this tries to guard
// it along with those that will be carved next, which is quicker. Two threads
// may do so at once, since making a guard again changes nothing.
bool Slab::GuardInBatch(std::size_t slot) noexcept {
  if (guard_kind_ != os::GuardKind::kAny || has_closed_slots_) return false;
  const std::size_t first = guarded_;
  if (slot < first) return true;
  os::PageRange guards[kGuardBatch];
  const std::size_t count = std::min(kGuardBatch, slots_ - first);
  for (std::size_t i = 0; i < count; ++i) {
    const os::Pages guard = GuardOf(first + i);
    guards[i] = {guard.data(), guard.size()};
  }
  const std::size_t end =
      first + os::ChangeAtOnce(os::PageChange::kGuard, {guards, count});
  guarded_ = static_cast<std::uint8_t>(end);
  return slot < end;
}

std::error_code Slab::Open(StackRecord& stack) noexcept {
  if (stack.limit || size_class_ == kBorrowedClass) return {};
  const os::Pages guard = GuardOf(stack.slot);
  std::byte* const limit = guard.data() + guard.size();
  if (!GuardInBatch(stack.slot)) {
    const std::error_code error = os::OpenStack(
        guard, {limit, SlotEnd(stack.slot)}, guard_kind_, /*may_grow=*/true);
    if (error) return error;
  }
  stack.limit = limit;
  stack.guard_units = static_cast<std::uint8_t>(guard.size() / kGuardUnit);
  return {};
}

void Slab::Close(StackRecord* chain) noexcept {
  for (; chain; chain = chain->next) taken_[chain->slot] = false;
  lowest_free_ = 0;
  has_closed_slots_ = true;
  for (std::size_t first = 0, end = 0; end < carved_; first = ++end) {
    while (end < carved_ && !taken_[end]) ++end;
    if (first < end) CloseRow(first, end);
  }
}

void Slab::CloseRow(std::size_t first, std::size_t end) noexcept {
  if (size_class_ != kBorrowedClass) {
    os::CloseStacks({SlotEnd(end), SlotEnd(first)});
  }
  // The pages of the table that hold nothing but the row's records.
  const std::size_t from = TableBytes(first);
  const std::size_t to = end == slots_
                             ? TableBytes(end)
                             : OffsetOfRecord(end) & ~(os::PageBytes() - 1);
  if (from < to) {
    os::Forget({reinterpret_cast<std::byte*>(this) + from, to - from});
  }
}

StackRecord* Slab::Find(const void* address) noexcept {
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(SlotEnd(0)) -
                                1 - reinterpret_cast<std::uintptr_t>(address);
  return offset < carved_ * slot_bytes_ ? &records()[offset / slot_bytes_]
                                        : nullptr;
}

SlabReader::SlabReader() noexcept { ++readers; }

SlabReader::~SlabReader() { --readers; }

Slab* SlabReader::first() const noexcept { return first_mapped; }

StackRecord* SlabReader::Find(const void* address) const noexcept {
  // The reader keeps the answer alive.
  return FindRunningPooledStack(reinterpret_cast<std::uintptr_t>(address));
}

os::Pages PagesOf(const StackRecord& stack) noexcept {
  return {stack.limit, RoundUpToPage(stack.top - stack.limit)};
}

}  // namespace weft::internal
