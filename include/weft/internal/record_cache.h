// A worker's cache of the memory that tasks' records live in.

#ifndef WEFT_INTERNAL_RECORD_CACHE_H_
#define WEFT_INTERNAL_RECORD_CACHE_H_

#include <cstddef>
#include <new>

namespace weft::internal {

inline constexpr std::size_t kRecordStep = 16;
inline constexpr std::size_t kRecordClasses = 17;

// Freed records of up to 256 bytes, by size in steps.
class RecordCache {
 public:
  RecordCache() = default;
  RecordCache(const RecordCache&) = delete;
  RecordCache& operator=(const RecordCache&) = delete;
  ~RecordCache() {
    for (std::size_t steps = 0; steps < kRecordClasses; ++steps) {
      while (void* memory = Take(steps)) ::operator delete(memory);
    }
  }

  void* Take(std::size_t steps) noexcept {
    Free* memory = free_[steps];
    if (memory) free_[steps] = memory->next;
    return memory;
  }

  bool Keep(void* memory, std::size_t steps) noexcept {
    Free* next = free_[steps];
    const std::size_t count = next ? next->count + 1 : 1;
    if (count > kMostKept) return false;
    free_[steps] = ::new (memory) Free{next, count};
    return true;
  }

 private:
  static constexpr std::size_t kMostKept = 2048;
  struct Free {
    Free* next;
    std::size_t count;  // Of this one and those after it.
  };
  Free* free_[kRecordClasses] = {};
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_RECORD_CACHE_H_
