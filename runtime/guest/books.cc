#include "runtime/guest/books.h"

#include <atomic>
#include <cstddef>
#include <iterator>
#include <mutex>
#include <new>

#include "runtime/base/no_destructor.h"
#include "runtime/base/process.h"
#include "runtime/guest/debugging.h"
#include "runtime/guest/record.h"

namespace weft::guest::internal {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

constinit Bucket first_table[1 << kFirstBits];

void Link(Record& record, unsigned bits) {
  Bucket& bucket = BucketOf(record.address.load(kRelaxed), bits);
  record.next.store(bucket.load(kRelaxed), std::memory_order_release);
  bucket.store(&record, std::memory_order_release);
}

void Unlink(Record& record) {
  Bucket* link =
      &BucketOf(record.address.load(kRelaxed), books.bits.load(kRelaxed));
  while (link->load(kRelaxed) != &record) link = &link->load(kRelaxed)->next;
  link->store(record.next.load(kRelaxed), std::memory_order_release);
}

// Keeps the table at most half full. Returns false if memory is out.
bool MakeRoom() {
  const unsigned bits = books.bits.load(kRelaxed) + 1;
  if (books.records < (std::size_t{1} << bits) / 4) return true;
  if (bits - kFirstBits == std::size(books.tables)) return false;
  Bucket*& table = books.tables[bits - kFirstBits];
  table = new (std::nothrow) Bucket[std::size_t{1} << bits]();
  if (!table) return false;
  ForEachRecord([bits](Record& record) { Link(record, bits); });
  books.bits.store(bits, std::memory_order_release);
  return true;
}

Record* NewRecord() {
  if (!MakeRoom()) return nullptr;
  if (books.records % kShelfSize == 0) {
    auto* shelf = new (std::nothrow) Shelf();
    if (!shelf) return nullptr;
    shelf->older = books.shelves;
    books.shelves = shelf;
    ShowToDebuggers();
  }
  return &books.shelves->records[books.records++ % kShelfSize];
}

}  // namespace

constinit Books books = {.tables = {first_table}};

std::unique_lock<std::mutex> LockBooks() {
  static weft::internal::NoDestructor<std::mutex>
      mutex;  // Threads may outlive main.
  // Registered after the stack pool's, so a fork takes this lock first, as
  // Finalize does.
  [[maybe_unused]] static const bool is_held_across_forks = [] {
    const auto unlock = [] { mutex->unlock(); };
    weft::internal::os::AroundFork([] { mutex->lock(); }, unlock, unlock);
    return true;
  }();
  return std::unique_lock(*mutex);
}

Record* Find(const SceFiber* address) {
  if (Record* record = Glance(address)) return record;
  const auto lock = LockBooks();
  return Glance(address);
}

Record* Enter(SceFiber* address) {
  Record* record = books.oldest_finalized;
  if (books.finalized > kRememberedFinalized) {
    Unlink(*record);
    Reinstate(*record);
  } else {
    record = NewRecord();
    if (!record) return nullptr;
  }
  record->address.store(address, kRelaxed);
  Link(*record, books.bits.load(kRelaxed));
  return record;
}

void StrikeOut(Record& record) {
  Record* const older = books.newest_finalized;
  record.finalized = {older, nullptr};
  (older ? older->finalized.newer : books.oldest_finalized) = &record;
  books.newest_finalized = &record;
  ++books.finalized;
  Publish(record, Resume::kFinalized);
}

void Reinstate(Record& record) {
  const auto [older, newer] = record.finalized;
  (older ? older->finalized.newer : books.oldest_finalized) = newer;
  (newer ? newer->finalized.older : books.newest_finalized) = older;
  --books.finalized;
  record.live = {};
  record.frame.store(FrameOf(Resume::kRunning), kRelaxed);
}

}  // namespace weft::guest::internal
