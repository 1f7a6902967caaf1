// A set of address ranges that finds the smallest one around an address, in
// constant time and without a lock. Ranges may nest.
//
// A range of up to 2^level bytes is filed under its level and the block of that
// size in which it starts. So for each level in use, a search looks at two
// blocks: the address's own, and the one below.

#ifndef WEFT_RUNTIME_STACK_RANGE_TABLE_H_
#define WEFT_RUNTIME_STACK_RANGE_TABLE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace weft::internal {

class RangeTable {
 public:
  // Changes are made one at a time. Each adds to `version` when it is done.
  explicit constexpr RangeTable(std::atomic<std::uintptr_t>& version) noexcept
      : version_(version) {}

  // `range` has at least two bytes. False if memory ran out.
  bool Add(std::span<std::byte> range, void* owner) noexcept;
  void Remove(std::span<std::byte> range, const void* owner) noexcept;

  bool empty() const noexcept { return levels_ == 0; }

  // The owner of the smallest range around `address`, or null. Other ranges may
  // come and go meanwhile. It never waits for a thread that is changing them.
  void* Find(std::uintptr_t address) const noexcept;

 private:
  static constexpr int kLevels = 8 * sizeof(std::uintptr_t);

  struct Slot;
  struct Slots;

  bool Grow() noexcept;
  void* Search(std::uintptr_t address) const noexcept;

  std::atomic<std::uintptr_t>& version_;
  std::atomic<Slots*> slots_ = nullptr;
  std::atomic<std::uintptr_t> levels_ = 0;  // A bit for each level in use.
  std::size_t ranges_at_level_[kLevels] = {};
  std::size_t ranges_ = 0;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_RANGE_TABLE_H_
