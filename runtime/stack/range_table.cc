// The table uses linear probing. An entry never moves, so that a search cannot
// miss it; instead each slot counts the entries that had to pass it.

#include "runtime/stack/range_table.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <span>

namespace weft::internal {
namespace {

constexpr auto kRelease = std::memory_order_release;

std::uintptr_t StartOf(std::span<std::byte> range) {
  return reinterpret_cast<std::uintptr_t>(range.data());
}

int LevelOf(std::uintptr_t size) {
  return std::min<int>(std::bit_width(size - 1), 8 * sizeof size - 1);
}

}  // namespace

struct RangeTable::Slot {
  std::atomic<std::uintptr_t> start;
  std::atomic<std::uintptr_t> size;  // Zero while the slot is free.
  std::atomic<void*> owner;
  std::atomic<std::size_t> passed_by;
};

struct RangeTable::Slots {
  std::size_t count() const { return std::size_t{1} << bits; }
  Slot& operator[](std::size_t index) const {
    return slots[index & (count() - 1)];
  }

  std::size_t Home(std::uintptr_t block, int level) const {
    constexpr std::uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    const std::uint64_t key = std::uint64_t{block} * kLevels + level;
    return static_cast<std::size_t>(key * kGoldenRatio >> (64 - bits));
  }

  std::size_t HomeOfRange(std::uintptr_t start, std::uintptr_t size) const {
    return Home(start >> LevelOf(size), LevelOf(size));
  }

  void Insert(std::uintptr_t start, std::uintptr_t size, void* owner) const {
    for (std::size_t index = HomeOfRange(start, size);; ++index) {
      Slot& slot = (*this)[index];
      if (slot.size == 0) {
        slot.start.store(start, kRelease);
        slot.owner.store(owner, kRelease);
        slot.size.store(size, kRelease);
        return;
      }
      slot.passed_by.store(slot.passed_by + 1, kRelease);
    }
  }

  int bits;
  std::unique_ptr<Slot[]> slots;
  // Never freed, since a search may still be in it. All the earlier tables
  // together are smaller than this one.
  Slots* earlier;
};

bool RangeTable::Grow() noexcept {
  Slots* const old = slots_;
  const int bits = old ? old->bits + 1 : 5;
  std::unique_ptr<Slots> grown(new (std::nothrow) Slots{bits, nullptr, old});
  if (!grown) return false;
  grown->slots.reset(new (std::nothrow) Slot[grown->count()]());
  if (!grown->slots) return false;
  for (std::size_t index = 0; old && index < old->count(); ++index) {
    const Slot& slot = (*old)[index];
    if (slot.size != 0) grown->Insert(slot.start, slot.size, slot.owner);
  }
  slots_ = grown.release();
  return true;
}

bool RangeTable::Add(std::span<std::byte> range, void* owner) noexcept {
  const bool is_half_full = !slots_ || 2 * ranges_ >= slots_.load()->count();
  if (is_half_full && !Grow()) return false;
  slots_.load()->Insert(StartOf(range), range.size(), owner);
  ++ranges_;
  const int level = LevelOf(range.size());
  ++ranges_at_level_[level];
  levels_.store(levels_ | std::uintptr_t{1} << level, kRelease);
  version_.store(version_ + 1, kRelease);
  return true;
}

void RangeTable::Remove(std::span<std::byte> range,
                        const void* owner) noexcept {
  const Slots& slots = *slots_;
  for (auto index = slots.HomeOfRange(StartOf(range), range.size());; ++index) {
    Slot& slot = slots[index];
    if (slot.size != 0 && slot.owner == owner) {
      slot.size.store(0, kRelease);
      break;
    }
    slot.passed_by.store(slot.passed_by - 1, kRelease);
  }
  --ranges_;
  const int level = LevelOf(range.size());
  if (--ranges_at_level_[level] == 0) {
    levels_.store(levels_ & ~(std::uintptr_t{1} << level), kRelease);
  }
  version_.store(version_ + 1, kRelease);
}

void* RangeTable::Search(std::uintptr_t address) const noexcept {
  for (std::uintptr_t levels = levels_; levels != 0; levels &= levels - 1) {
    const Slots& slots = *slots_;
    const int level = std::countr_zero(levels);
    void* owner = nullptr;
    std::uintptr_t smallest = UINTPTR_MAX;
    for (std::uintptr_t below = 0; below < 2; ++below) {
      const std::size_t home = slots.Home((address >> level) - below, level);
      for (std::size_t step = 0; step < slots.count(); ++step) {
        const Slot& slot = slots[home + step];
        const std::uintptr_t size = slot.size;
        if (address - slot.start < size && size < smallest &&
            LevelOf(size) == level) {
          smallest = size;
          owner = slot.owner;
        }
        if (slot.passed_by == 0) break;
      }
    }
    if (owner) return owner;
  }
  return nullptr;
}

void* RangeTable::Find(std::uintptr_t address) const noexcept {
  for (;;) {
    const std::uintptr_t version = version_;
    void* const owner = Search(address);
    // A slot that was freed and filled again meanwhile may have been read half
    // old and half new.
    if (!owner || version == version_) return owner;
  }
}

}  // namespace weft::internal
