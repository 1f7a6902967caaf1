// Where callers' own stacks have been. One may be a local array of a fiber, and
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
  void Add(const std::byte* top) {
    Flag(Granule(top)).store(true, std::memory_order_relaxed);
  }

  bool MayHaveOneIn(const std::byte* lowest, const std::byte* highest) {
    for (auto granule = Granule(lowest); granule <= Granule(highest);
         ++granule) {
      if (Flag(granule).load(std::memory_order_relaxed)) return true;
    }
    return false;
  }

 private:
  static constexpr std::size_t kFlags = 16'381;  // Prime, for any stride.

  static std::uintptr_t Granule(const std::byte* address) {
    return reinterpret_cast<std::uintptr_t>(address) / 4096;
  }
  std::atomic<bool>& Flag(std::uintptr_t granule) {
    return flags_[granule % kFlags];
  }

  std::atomic<bool> flags_[kFlags] = {};
};

inline constinit BorrowedTops borrowed_tops;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_STACK_BORROWED_TOPS_H_
