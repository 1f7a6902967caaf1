// The memory of records: chunks that are never moved, and free lists that
// take no lock.

#ifndef WEFT_RUNTIME_GUEST_RECORD_POOL_H_
#define WEFT_RUNTIME_GUEST_RECORD_POOL_H_

#include <atomic>
#include <cstddef>
#include <new>
#include <span>

#include "runtime/guest/record.h"
#include "runtime/guest/versioned_pointer.h"

namespace weft::guest::internal {

// The class derived from Details that each record of a pool gets.
struct DetailsType {
  std::size_t size;
  Details* (*construct)(void* memory);
};

template <typename Derived>
inline constexpr DetailsType kDetailsType = {
    sizeof(Derived),
    [](void* memory) -> Details* { return ::new (memory) Derived(); }};

class RecordPool {
 public:
  constexpr explicit RecordPool(DetailsType details)
      : details_(details),
        records_per_chunk_((kChunkBytes - sizeof(Chunk)) /
                           (sizeof(Record) + details.size)) {}

  void Destroy();

  // A free record has no address, and its state is kRunning. Null if the pool
  // should grow first.
  Record* Take();
  void Give(Record& record) { GiveChain(record, record); }
  // For several that are linked through next[0], as a free list is.
  void GiveChain(Record& first, Record& last);

  // Returns false if memory is out.
  bool Grow();

  // The number of records, free ones included.
  std::size_t size() const { return size_.load(std::memory_order_relaxed); }

  template <typename Visit>
  void ForEach(Visit visit) const {
    for (Chunk* chunk = newest_.load(std::memory_order_acquire); chunk;
         chunk = chunk->older) {
      for (Record& record : RecordsOf(*chunk)) visit(record);
    }
  }

 private:
  friend struct DebugLayout;

  // As far as Record::details_offset reaches.
  static constexpr std::size_t kChunkBytes = 64 << 10;

  // Followed by its records, and then by their details.
  struct alignas(Record) Chunk {
    Chunk* older;
  };

  std::span<Record> RecordsOf(Chunk& chunk) const {
    return {reinterpret_cast<Record*>(&chunk + 1), records_per_chunk_};
  }

  const DetailsType details_;
  const std::size_t records_per_chunk_;
  std::atomic<Chunk*> newest_ = nullptr;
  std::atomic<std::size_t> size_ = 0;
  // A thread that loses the race for one list turns to the other. Otherwise one
  // that is interrupted all the time might never get through.
  VersionedPointer<Record> free_[2];
};

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_RECORD_POOL_H_
