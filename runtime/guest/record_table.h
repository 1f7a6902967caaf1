// A hash table from a fiber's address to its record, in which no call waits.
//
// Each bucket is a chain. Any thread may add a record at its head, with one
// compare-and-swap. Removing records and doubling the table are *upkeep*, which
// one thread does at a time. Others do not wait for that thread, but go on
// without upkeep, so the worst that a stopped thread causes is some more memory
// and longer chains.
//
// A removed record is reused, and may lead a slow reader into another chain.
// So a bucket's head is versioned, and a search that misses is repeated if the
// version has changed.

#ifndef WEFT_RUNTIME_GUEST_RECORD_TABLE_H_
#define WEFT_RUNTIME_GUEST_RECORD_TABLE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/guest/description.h"
#include "runtime/guest/record.h"
#include "runtime/guest/record_pool.h"
#include "runtime/guest/versioned_pointer.h"
#include "weft/arch/attributes.h"

namespace weft::guest::internal {

// How many of the latest finalized addresses are sure to be remembered.
inline constexpr std::uint32_t kRememberedFinalized = 4096;
// Past this age one may be forgotten. It is twice the promise, as a record's
// age may date from an earlier life.
inline constexpr std::uint32_t kOldestAge = 2 * kRememberedFinalized;

class RecordTable {
 public:
  constexpr explicit RecordTable(DetailsType details) : pool_(details) {}
  RecordTable(const RecordTable&) = delete;
  RecordTable& operator=(const RecordTable&) = delete;

  // Gives the memory back. It is no destructor, because the native table must
  // outlast every thread.
  void Destroy();

  // A quick search, which may miss a record while the table changes. What it
  // finds is sure only once it is claimed.
  WEFT_ALWAYS_INLINE Record* Glance(Address address) const {
    const unsigned bits = bits_.load(std::memory_order_acquire);
    Record* record = BucketOf(address, bits).Load().get();
    // The bound keeps a reader from chasing records that are being reused.
    for (int steps = 0; steps < 8 && IsRecord(record); ++steps) {
      if (record->address.load(std::memory_order_relaxed) == address)
          [[likely]] {
        return record;
      }
      record = record->next[bits % 2].load(std::memory_order_acquire);
    }
    return nullptr;
  }

  // Null only if no fiber is known at `address`.
  WEFT_ALWAYS_INLINE Record* Find(Address address) const {
    Record* const record = Glance(address);
    return record && Holds(*record, address) ? record : FindSlowly(address);
  }

  struct Insertion {
    Record* record;  // Claimed. Null if nothing was inserted.
    bool out_of_memory;
  };
  // Gives `address` a record, unless it has one.
  Insertion Insert(Address address, const Description& description);

  // Ends the claim on `record` by finalizing it.
  //
  // The clock ticks for a record only if its last tick is kRememberedFinalized
  // old. So that many ticks stand for as many different addresses, and a pool
  // of fibers that are finalized over and over writes nothing that is shared.
  WEFT_ALWAYS_INLINE void Finalize(Record& record) {
    if (AgeOf(record) >= kRememberedFinalized) [[unlikely]] {
      DetailsOf(record).finalized_at.store(
          clock_.fetch_add(1, std::memory_order_relaxed),
          std::memory_order_relaxed);
    }
    Publish(record, Resume::kFinalized);
  }

  // The ticks since the clock last ticked for `record`.
  WEFT_ALWAYS_INLINE std::uint32_t AgeOf(const Record& record) const {
    const std::uint32_t then =
        DetailsOf(record).finalized_at.load(std::memory_order_relaxed);
    return clock_.load(std::memory_order_relaxed) - then;
  }

  // For a claimed record.
  void SetAge(Record& record, std::uint32_t age) {
    DetailsOf(record).finalized_at.store(
        clock_.load(std::memory_order_relaxed) - age,
        std::memory_order_relaxed);
  }

  // Reads a record that the caller need not have claimed. Returns false if it
  // is no longer that of `address`.
  static bool Describe(const Record& record, Address address,
                       Description& description);

  // Needs no claim either. Returns false if memory is out.
  bool Rename(Record& record, Address address, const Name& name);

  // Forgets every fiber, after making room for `count` new ones. `drop` gets
  // each record first. No other thread may be using the table.
  enum class ResetResult { kDone, kInUse, kOutOfMemory };
  ResetResult Reset(std::size_t count, void (*drop)(Record&));

  // Visits each record that has an address, with that address.
  template <typename Visit>
  void ForEach(Visit visit) const {
    pool_.ForEach([&](Record& record) {
      if (const Address address = AddressOf(&record)) visit(record, address);
    });
  }

  // Whether the fiber was finalized so long ago that nothing is promised of it.
  bool MayForget(const Record& record) const {
    return StateOf(record) == Resume::kFinalized && AgeOf(record) > kOldestAge;
  }

  // The fibers that are not finalized.
  std::size_t CountLive() const {
    std::size_t count = 0;
    ForEach([&count](const Record& record, Address /*address*/) {
      count += StateOf(record) != Resume::kFinalized;
    });
    return count;
  }

  // An upper bound on the number of fibers, finalized ones included.
  std::size_t capacity() const { return pool_.size(); }

 private:
  friend struct DebugLayout;
  using Bucket = VersionedPointer<Record>;

  static constexpr unsigned kFirstBits = 9;
  static constexpr unsigned kSizes = 20;

  // Where a search ended.
  struct Position {
    Record* record;
    Bucket* bucket;
    Bucket::Value head;
    unsigned bits;
  };

  // The head of a bucket whose records are now in the next larger table.
  static Record* Moved() { return reinterpret_cast<Record*>(alignof(Record)); }
  WEFT_ALWAYS_INLINE static bool IsRecord(const Record* head) {
    return reinterpret_cast<std::uintptr_t>(head) > alignof(Record);
  }

  // The top bits of the hash, so that bucket i splits into 2i and 2i + 1.
  WEFT_ALWAYS_INLINE Bucket& BucketOf(Address address, unsigned bits) const {
    // 2^64 over the golden ratio, which spreads evenly spaced addresses evenly.
    const std::uint64_t hash = address * std::uint64_t{0x9e3779b97f4a7c15};
    return buckets_[bits - kFirstBits][hash >> (64 - bits)];
  }

  Position Search(Address address) const;
  Record* FindSlowly(Address address) const;
  Record* Allocate();
  void TryUpkeep();
  std::size_t ForgetOldFinalized();
  bool Forget(Record& record, std::uint32_t ticket);
  void Unlink(Record& record);
  bool Double();

  // The table in use has 2^bits buckets.
  std::atomic<unsigned> bits_ = kFirstBits;
  // Outgrown tables stay for slow readers. Together they are smaller than the
  // newest.
  Bucket* buckets_[kSizes] = {first_buckets_};
  Bucket first_buckets_[1 << kFirstBits];

  // What changes often keeps off the cache lines that every search reads.
  alignas(64) RecordPool pool_;
  std::atomic<std::uint32_t> clock_ = 0;
  std::atomic<bool> in_upkeep_ = false;
  // The pool's size from which old records are looked for again. For upkeep.
  std::size_t next_sweep_ = 0;
};

}  // namespace weft::guest::internal

#endif  // WEFT_RUNTIME_GUEST_RECORD_TABLE_H_
