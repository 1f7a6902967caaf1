// The books: a hash table from a fiber's address to its record.
//
// Readers take no lock. One that races with a writer may miss a record, but
// never follows a dangling pointer, since neither records nor tables are freed.

#ifndef WEFT_RUNTIME_GUEST_BOOKS_H_
#define WEFT_RUNTIME_GUEST_BOOKS_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "runtime/guest/record.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

// How many of the latest finalized addresses are sure to be remembered.
inline constexpr std::size_t kRememberedFinalized = 4096;

using Bucket = std::atomic<Record*>;

inline constexpr std::size_t kShelfSize = 511;

// Records are allocated in bulk. One not yet used has a null address.
struct Shelf {
  Record records[kShelfSize];
  Shelf* older;
};

inline constexpr unsigned kFirstBits = 8;

struct Books {
  // The table in use has 2^bits buckets.
  std::atomic<unsigned> bits = kFirstBits;
  // Each is twice the last, so those outgrown add up to less than the newest.
  Bucket* tables[24];

  // The rest belongs to writers, and keeps off the readers' cache lines.
  alignas(64) Shelf* shelves = nullptr;
  std::size_t records = 0;
  Record* oldest_finalized = nullptr;
  Record* newest_finalized = nullptr;
  std::size_t finalized = 0;
};

// Debuggers read this.
WEFT_LOCAL extern constinit Books books;

WEFT_ALWAYS_INLINE Bucket& BucketOf(const SceFiber* address, unsigned bits) {
  // 2^64 over the golden ratio, which spreads evenly spaced addresses evenly.
  const std::uint64_t hash = reinterpret_cast<std::uintptr_t>(address) *
                             std::uint64_t{0x9e3779b97f4a7c15};
  return books.tables[bits - kFirstBits][hash >> (64 - bits)];
}

// Null is a sure answer only under the lock.
WEFT_ALWAYS_INLINE Record* Glance(const SceFiber* address) {
  Record* record = BucketOf(address, books.bits.load(std::memory_order_acquire))
                       .load(std::memory_order_acquire);
  while (record && record->address.load(std::memory_order_relaxed) != address)
      [[unlikely]] {
    record = record->next.load(std::memory_order_acquire);
  }
  return record;
}

// As Glance, but takes the lock to confirm a miss.
Record* Find(const SceFiber* address);

[[nodiscard]] std::unique_lock<std::mutex> LockBooks();

// The following need the lock.

// Gives an address that has no record a claimed one; null if memory is out.
Record* Enter(SceFiber* address);
// Ends the claim on `record` by finalizing it, and queues it for reuse.
void StrikeOut(Record& record);
// Takes a finalized record off that queue, and claims it.
void Reinstate(Record& record);

template <typename Visit>
void ForEachRecord(Visit visit) {
  for (Shelf* shelf = books.shelves; shelf; shelf = shelf->older) {
    for (Record& record : shelf->records) {
      if (AddressOf(&record)) visit(record);
    }
  }
}

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_BOOKS_H_
