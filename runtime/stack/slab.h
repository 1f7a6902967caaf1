// One mapping, from which stacks of one size class are carved:
//
//   | Slab | a StackRecord per slot | ... | guard | stack | guard | stack | end
//   |
//
// Stacks are carved from the high end down, so that above each lies either a
// guard or the end page, which marks where the stack's mapping stops.
//
// Creating, carving, closing and destroying need the pool's lock. Finding slabs
// needs no lock, and is safe in a signal handler.

#ifndef WEFT_RUNTIME_STACK_SLAB_H_
#define WEFT_RUNTIME_STACK_SLAB_H_

#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>
#include <thread>

#include "runtime/stack/os.h"
#include "weft/internal/stack_record.h"

namespace weft::internal {

// How many more stacks get a mapping of their own. Each takes two of the 65,530
// that Linux allows by default. Needs the pool's lock.
extern std::size_t own_mapping_budget;

class alignas(64) Slab {
 public:
  // With 192-byte records, the table then just fills twelve 4 KiB pages.
  static constexpr std::size_t kMostSlots = 255;

  // The address space of one stack with its guard.
  static std::size_t SlotBytes(std::size_t size_class) noexcept;

  static Slab* Create(std::size_t size_class, std::size_t slots,
                      std::error_code& error) noexcept;

  // Fails while there is a SlabReader, or if the system refuses.
  static bool TryDestroy(Slab* slab) noexcept;

  static Slab& Of(StackRecord& stack) noexcept {
    return reinterpret_cast<Slab*>(&stack - stack.slot)[-1];
  }

  bool can_carve() const noexcept { return taken_.count() < slots_; }
  std::size_t carved_stacks() const noexcept { return taken_.count(); }

  // Gives the record of a free slot. Its stack is unusable until it is opened.
  StackRecord& Carve() noexcept;

  // Gives a carved stack its guard, if it has none yet. This is the slow part,
  // and needs no lock.
  std::error_code Open(StackRecord& stack) noexcept;

  // Frees the slots of a chain of stacks that hold no pages, and what the
  // system keeps for them.
  void Close(StackRecord* chain) noexcept;

  // Those that have ever been carved. One whose slot is free has no client.
  std::span<StackRecord> records() noexcept {
    return {reinterpret_cast<StackRecord*>(this + 1), carved_};
  }

  // The record of the stack or guard that holds `address`, or null.
  StackRecord* Find(const void* address) noexcept;

  Slab* next_mapped() const noexcept { return next_mapped_; }
  std::size_t size_class() const noexcept { return size_class_; }
  std::size_t slots() const noexcept { return slots_; }
  std::size_t bytes() const noexcept { return bytes_; }

  // The pool's record of which stacks are free.
  struct Usage {
    Slab* next_in_list;
    Slab** list_link;   // What points to this slab; null if on no list.
    StackRecord* warm;  // Idle stacks that hold pages.
    StackRecord* cold;  // Idle stacks that hold none.
    std::size_t in_use;
    std::thread::id carver;  // Who carved a stack from it last.
  } usage = {};

 private:
  friend struct SlabLayout;

  Slab(std::size_t size_class, std::size_t slots, std::size_t bytes) noexcept;

  std::byte* SlotEnd(std::size_t slot) noexcept;
  os::Pages GuardOf(std::size_t slot) noexcept;
  bool GuardInBatch(std::size_t slot) noexcept;
  void CloseRow(std::size_t first, std::size_t end) noexcept;

  const std::size_t size_class_;
  const std::size_t slots_;
  const std::size_t slot_bytes_;
  const std::size_t bytes_;
  os::GuardKind guard_kind_ = os::GuardKind::kAny;
  // The slots below this one have guards, unless any slot has been closed.
  std::atomic<std::uint8_t> guarded_ = 0;
  std::atomic<bool> has_closed_slots_ = false;
  std::bitset<kMostSlots> taken_;
  std::size_t lowest_free_ = 0;  // No slot below this one is free.
  std::atomic<std::size_t> carved_ = 0;
  std::atomic<Slab*> next_mapped_ = nullptr;
  std::atomic<Slab*>* mapped_link_ = nullptr;
};

// Keeps every slab mapped while it exists.
class SlabReader {
 public:
  SlabReader() noexcept;
  SlabReader(const SlabReader&) = delete;
  SlabReader& operator=(const SlabReader&) = delete;
  ~SlabReader();

  Slab* first() const noexcept;

  // The record of the pooled stack or guard that holds `address`, or null.
  StackRecord* Find(const void* address) const noexcept;
};

// All the pages of a pooled stack. Its top lies in the last.
os::Pages PagesOf(const StackRecord& stack) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_SLAB_H_
