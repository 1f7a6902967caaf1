// Where callers' own stacks are. One may be a local array of a fiber, and
// then a frame in it says nothing of how deep that fiber's stack is in use.

#ifndef WEFT_RUNTIME_STACK_BORROWED_TOPS_H_
#define WEFT_RUNTIME_STACK_BORROWED_TOPS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace weft::internal {

// A set of addresses that may answer yes wrongly, but never no.
class BorrowedTops {
 public:
  void Add(const std::byte* top) { ++Count(Granule(top)); }
  void Remove(const std::byte* top) { --Count(Granule(top)); }

  bool MayHaveOneIn(const std::byte* lowest, const std::byte* highest) {
    for (auto granule = Granule(lowest); granule <= Granule(highest);
         ++granule) {
      if (Count(granule) != 0) return true;
    }
    return false;
  }

 private:
  static constexpr std::size_t kCounts = 16'381;  // Prime, for any stride.

  static std::uintptr_t Granule(const std::byte* address) {
    return reinterpret_cast<std::uintptr_t>(address) / 4096;
  }
  std::atomic<std::uint32_t>& Count(std::uintptr_t granule) {
    return counts_[granule % kCounts];
  }

  std::atomic<std::uint32_t> counts_[kCounts] = {};
};

inline constinit BorrowedTops borrowed_tops;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_BORROWED_TOPS_H_
