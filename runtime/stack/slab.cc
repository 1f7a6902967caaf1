#include "runtime/stack/slab.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <new>
#include <system_error>

#include "runtime/base/debug_layout.h"
#include "runtime/base/sanitizers.h"
#include "runtime/stack/os.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {
namespace {

static_assert(sizeof(StackRecord) <= 192);

// Tops at one page offset would compete for the same cache sets. The offsets
// stay in the upper half of a 4 KiB page, so a shallow fiber needs no second.
constexpr std::size_t kStaggerStep = 64;
constexpr std::size_t kStaggerSteps = 32;

constinit std::size_t next_stagger = 0;
constinit std::atomic<Slab*> first_mapped = nullptr;
constinit std::atomic<std::size_t> readers = 0;

std::size_t RoundUpToPage(std::size_t bytes) {
  const std::size_t mask = os::PageBytes() - 1;
  return (bytes + mask) & ~mask;
}

std::size_t TableBytes(std::size_t slots) {
  return RoundUpToPage(sizeof(Slab) + slots * sizeof(StackRecord));
}

}  // namespace

// GCC and Clang lay out mixed public and private members in order.
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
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
  const std::size_t bytes = table_bytes + slots * SlotBytes(size_class);
  std::byte* memory = os::Reserve(bytes, table_bytes, error);
  if (!memory) return nullptr;
  auto* slab = ::new (memory) Slab(size_class, slots, bytes);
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
  // A reader that arrives after this test can no longer reach the slab.
  *link = next;
  if (readers != 0 ||
      !os::Unreserve({reinterpret_cast<std::byte*>(slab), slab->bytes_})) {
    *link = slab;
    return false;
  }
  if (next) next->mapped_link_ = link;
  if (lsan::RemoveRoots) lsan::RemoveRoots(slab, table_bytes);
  return true;
}

std::byte* Slab::SlotStart(std::size_t slot) noexcept {
  return reinterpret_cast<std::byte*>(this) + bytes_ -
         (slots_ - slot) * slot_bytes_;
}

StackRecord* Slab::Carve(std::error_code& error) noexcept {
  const std::size_t slot = carved_;
  auto* stack = ::new (records().data() + slot) StackRecord();
  stack->slot = static_cast<std::uint8_t>(slot);
  stack->copy = ThisCopy();
  stack->size_class = static_cast<std::uint8_t>(size_class_);
  if (size_class_ != kBorrowedClass) {
    stack->guard_units =
        static_cast<std::uint8_t>(os::GuardBytes() / kGuardUnit);
    stack->limit = SlotStart(slot) + os::GuardBytes();
    stack->top =
        SlotStart(slot + 1) - next_stagger++ % kStaggerSteps * kStaggerStep;
    if (const std::error_code failure =
            os::OpenStack({SlotStart(slot), stack->limit}, PagesOf(*stack))) {
      error = failure;
      return nullptr;
    }
  }
  carved_ = slot + 1;
  return stack;
}

StackRecord* Slab::Find(const void* address) noexcept {
  const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(address) -
                                reinterpret_cast<std::uintptr_t>(SlotStart(0));
  return offset < carved_ * slot_bytes_ ? &records()[offset / slot_bytes_]
                                        : nullptr;
}

SlabReader::SlabReader() noexcept { ++readers; }

SlabReader::~SlabReader() { --readers; }

Slab* SlabReader::first() const noexcept { return first_mapped; }

StackRecord* SlabReader::Find(const void* address) const noexcept {
  for (Slab* slab = first(); slab; slab = slab->next_mapped()) {
    if (StackRecord* stack = slab->Find(address)) return stack;
  }
  return nullptr;
}

os::Pages PagesOf(const StackRecord& stack) noexcept {
  return {stack.limit, RoundUpToPage(stack.top - stack.limit)};
}

}  // namespace weft::internal
