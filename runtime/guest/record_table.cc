#include "runtime/guest/record_table.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/guest/description.h"
#include "runtime/guest/mapping.h"
#include "runtime/guest/record.h"

namespace weft::guest::internal {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr auto kAcquire = std::memory_order_acquire;
constexpr auto kRelease = std::memory_order_release;

// A record that only holds a name keeps it in its first slot. The argument
// there is the generation of the fiber that was renamed.
DescriptionSlot& NameSlotOf(const Record& holder) {
  return DetailsOf(holder).slots[0];
}

bool NamesGeneration(const Record* holder, std::uint32_t generation) {
  return holder && NameSlotOf(*holder).argument() == generation;
}

}  // namespace

void RecordTable::Destroy() {
  for (unsigned bits = kFirstBits + 1; bits <= bits_; ++bits) {
    UnmapData(buckets_[bits - kFirstBits], sizeof(Bucket) << bits);
  }
  pool_.Destroy();
}

RecordTable::Position RecordTable::Search(Address address) const {
  for (unsigned bits = bits_.load(kAcquire);;) {
    Bucket& bucket = BucketOf(address, bits);
    const Bucket::Value head = bucket.Load();
    Record* record = head.get();
    if (record == Moved()) {
      ++bits;
      continue;
    }
    do {
      if (!record || Holds(*record, address)) {
        return {record, &bucket, head, bits};
      }
      record = record->next[bits % 2].load(kAcquire);
    } while (bucket.Load() == head);
  }
}

Record* RecordTable::FindSlowly(Address address) const {
  return Search(address).record;
}

RecordTable::Insertion RecordTable::Insert(Address address,
                                           const Description& description) {
  Record* const record = Allocate();
  if (!record) return {nullptr, true};
  Redescribe(*record, description);
  SetAge(*record, kRememberedFinalized);
  record->address.store(address, kRelease);
  for (Position at = Search(address); !at.record; at = Search(address)) {
    record->next[at.bits % 2].store(at.head.get(), kRelease);
    if (at.bucket->Replace(at.head, record)) return {record, false};
  }
  record->address.store(0, kRelease);
  pool_.Give(*record);
  return {nullptr, false};
}

bool RecordTable::Describe(const Record& record, Address address,
                           Description& description) {
  const Details& details = DetailsOf(record);
  // This repeats only if a writer has finished meanwhile.
  while (Holds(record, address)) {
    const std::uint32_t generation = details.generation.load(kAcquire);
    const auto new_name = details.new_name.Load();
    description = details.slots[generation % 2].Load();
    if (NamesGeneration(new_name.get(), generation)) {
      description.name = NameSlotOf(*new_name.get()).name();
    }
    if (Holds(record, address) && details.new_name.Load() == new_name &&
        details.generation.load(kAcquire) == generation) {
      return true;
    }
  }
  return false;
}

// Any number of threads may rename one fiber at once, and be stopped while they
// do. So each writes to memory of its own, and then swaps a pointer.
bool RecordTable::Rename(Record& record, Address address, const Name& name) {
  Record* unused = Allocate();
  if (!unused) return false;
  Details& details = DetailsOf(record);
  const std::uint32_t generation = details.generation.load(kAcquire);
  NameSlotOf(*unused).Store({0, generation, 0, 0, 0, name});
  // If an Initialize or another Rename comes in between, that counts as the
  // later of the two, and this name is never seen.
  for (auto old_name = details.new_name.Load();
       Holds(record, address) &&
       details.generation.load(kAcquire) == generation;) {
    if (details.new_name.Replace(old_name, unused)) {
      unused = old_name.get();
      break;
    }
    old_name = details.new_name.Load();
    if (NamesGeneration(old_name.get(), generation)) break;
  }
  if (unused) pool_.Give(*unused);
  return true;
}

RecordTable::ResetResult RecordTable::Reset(std::size_t count,
                                            void (*drop)(Record&)) {
  if (in_upkeep_.exchange(true, kAcquire)) return ResetResult::kInUse;
  while (pool_.size() < count && pool_.Grow()) {
  }
  const bool has_room = pool_.size() >= count;
  if (has_room) {
    ForEach([&](Record& record, Address /*address*/) {
      drop(record);
      if (Forget(record, record.ticket.load(kAcquire))) pool_.Give(record);
    });
    while (Double()) {
    }
  }
  in_upkeep_.store(false, kRelease);
  return has_room ? ResetResult::kDone : ResetResult::kOutOfMemory;
}

Record* RecordTable::Allocate() {
  for (;;) {
    if (Record* const record = pool_.Take()) return record;
    TryUpkeep();
    if (Record* const record = pool_.Take()) return record;
    if (!pool_.Grow()) return nullptr;
  }
}

// A sweep visits every record. So one that frees less than an eighth of them is
// not repeated until the pool has grown by that much.
void RecordTable::TryUpkeep() {
  if (in_upkeep_.exchange(true, kAcquire)) return;
  if (const std::size_t size = pool_.size(); size >= next_sweep_) {
    next_sweep_ = ForgetOldFinalized() >= size / 8 ? size : size + size / 8;
  }
  Double();
  in_upkeep_.store(false, kRelease);
}

std::size_t RecordTable::ForgetOldFinalized() {
  std::size_t count = 0;
  Record* first = nullptr;
  Record* last = nullptr;
  pool_.ForEach([&](Record& record) {
    const std::uint32_t ticket = record.ticket.load(kAcquire);
    if (!MayForget(record) || !Forget(record, ticket)) return;
    if (count++ == 0) first = &record;
    if (last) last->next[0].store(&record, kRelease);
    last = &record;
  });
  if (first) pool_.GiveChain(*first, *last);
  return count;
}

// Fails if the record was claimed since `ticket` was read. Its address is
// unknown from the first step on, so Initialize never waits for the rest.
bool RecordTable::Forget(Record& record, std::uint32_t ticket) {
  if (ticket % kTicketStep != 0 ||
      !record.ticket.compare_exchange_strong(ticket, ticket | kForgotten)) {
    return false;
  }
  Unlink(record);
  record.address.store(0, kRelease);
  record.frame.store(FrameOf(Resume::kRunning), kRelaxed);
  record.ticket.store(ticket + kTicketStep, kRelease);
  auto& new_name = DetailsOf(record).new_name;
  if (const auto name = new_name.Load();
      name.get() && new_name.Replace(name, nullptr)) {
    pool_.Give(*name.get());
  }
  return true;
}

// Other threads change only the head of a chain.
void RecordTable::Unlink(Record& record) {
  const unsigned bits = bits_.load(kRelaxed);
  Bucket& bucket = BucketOf(AddressOf(&record), bits);
  Record* const next = record.next[bits % 2].load(kRelaxed);
  Bucket::Value head = bucket.Load();
  for (; head.get() == &record; head = bucket.Load()) {
    if (bucket.Replace(head, next)) return;
  }
  std::atomic<Record*>* link = &head.get()->next[bits % 2];
  while (link->load(kAcquire) != &record) {
    link = &link->load(kAcquire)->next[bits % 2];
  }
  link->store(next, kRelease);
  bucket.Touch();
}

// Doubles the table if it is full. Buckets move one at a time, each by a single
// store, so the table is whole wherever this thread stops.
bool RecordTable::Double() {
  const unsigned old_bits = bits_.load(kRelaxed);
  const unsigned bits = old_bits + 1;
  const std::size_t old_count = std::size_t{1} << old_bits;
  // An eighth over, because about that many of the pool's records are free.
  if (pool_.size() <= old_count + old_count / 8 ||
      bits - kFirstBits == kSizes) {
    return false;
  }
  auto* const buckets = static_cast<Bucket*>(MapData(sizeof(Bucket) << bits));
  if (!buckets) return false;
  std::uninitialized_value_construct_n(buckets, 2 * old_count);
  buckets_[bits - kFirstBits] = buckets;
  for (std::size_t i = 0; i < old_count; ++i) {
    Bucket& old_bucket = buckets_[old_bits - kFirstBits][i];
    Bucket::Value head;
    do {
      head = old_bucket.Load();
      buckets[2 * i].Store(nullptr);
      buckets[2 * i + 1].Store(nullptr);
      for (Record* record = head.get(); record;
           record = record->next[old_bits % 2].load(kAcquire)) {
        Bucket& bucket = BucketOf(AddressOf(record), bits);
        record->next[bits % 2].store(bucket.Load().get(), kRelease);
        bucket.Store(record);
      }
    } while (!old_bucket.Replace(head, Moved()));
  }
  bits_.store(bits, kRelease);
  return true;
}

}  // namespace weft::guest::internal
