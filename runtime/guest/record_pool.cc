#include "runtime/guest/record_pool.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <new>
#include <span>
#include <utility>

#include "runtime/guest/mapping.h"
#include "runtime/guest/record.h"
#include "runtime/guest/versioned_pointer.h"

namespace weft::guest::internal {

void RecordPool::Destroy() {
  for (Chunk* chunk = newest_.exchange(nullptr); chunk;) {
    UnmapData(std::exchange(chunk, chunk->older), kChunkBytes);
  }
}

Record* RecordPool::Take() {
  // So many lost races in a row mean that this thread is being single-stepped.
  constexpr int kMostRounds = 16;
  bool lost_race = true;
  for (int round = 0; lost_race && round < kMostRounds; ++round) {
    lost_race = false;
    for (VersionedPointer<Record>& list : free_) {
      const auto head = list.Load();
      Record* const record = head.get();
      if (!record) continue;
      if (list.Replace(head, record->next[0].load(std::memory_order_relaxed))) {
        return record;
      }
      lost_race = true;
    }
  }
  return nullptr;
}

void RecordPool::GiveChain(Record& first, Record& last) {
  for (std::size_t attempt = 0;; ++attempt) {
    VersionedPointer<Record>& list = free_[attempt % std::size(free_)];
    const auto head = list.Load();
    last.next[0].store(head.get(), std::memory_order_release);
    if (list.Replace(head, &first)) return;
  }
}

bool RecordPool::Grow() {
  void* const memory = MapData(kChunkBytes);
  if (!memory) return false;
  if (std::uint64_t{reinterpret_cast<std::uintptr_t>(memory)} >> kPointerBits) {
    UnmapData(memory, kChunkBytes);
    return false;
  }
  auto* const chunk = ::new (memory) Chunk{newest_.load()};
  const std::span<Record> records = RecordsOf(*chunk);
  auto* room = reinterpret_cast<std::byte*>(records.data() + records.size());
  for (Record& record : records) {
    ::new (&record) Record();
    record.next[0].store(&record + 1, std::memory_order_relaxed);
    record.details_offset = static_cast<std::uint16_t>(
        reinterpret_cast<std::byte*>(details_.construct(room)) -
        reinterpret_cast<std::byte*>(&record));
    room += details_.size;
  }
  while (!newest_.compare_exchange_weak(chunk->older, chunk)) {
  }
  size_ += records.size();
  GiveChain(records.front(), records.back());
  return true;
}

}  // namespace weft::guest::internal
