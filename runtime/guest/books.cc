#include "runtime/guest/books.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <iterator>
#include <mutex>
#include <new>
#include <system_error>
#include <vector>

#include "absl/base/no_destructor.h"
#include "runtime/guest/debugging.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "runtime/stack/os.h"
#include "weft/guest.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"

namespace weft::guest {
namespace internal {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr std::size_t kShelfSize = sizeof(Shelf::records) / sizeof(Record);

constinit Bucket first_table[1 << kFirstBits];

template <typename Visit>
void ForEachRecord(Visit visit) {
  for (Shelf* shelf = books.shelves; shelf; shelf = shelf->older) {
    for (Record& record : shelf->records) {
      if (record.address.load(kRelaxed)) visit(record);
    }
  }
}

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

State PublicState(Resume resume) {
  if (IsSuspended(resume)) return State::kSuspended;
  if (resume == Resume::kFresh) return State::kFresh;
  return resume == Resume::kRunning ? State::kRunning : State::kExited;
}

}  // namespace

constinit Books books = {.tables = {first_table}};

std::unique_lock<std::mutex> LockBooks() {
  static absl::NoDestructor<std::mutex> mutex;  // Threads may outlive main.
  // Registered after the stack pool's, so a fork takes this lock first, as
  // Finalize does.
  [[maybe_unused]] static const bool is_held_across_forks = [] {
    weft::internal::os::AroundFork([] { mutex->lock(); },
                                   [] { mutex->unlock(); });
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

FiberInfo Describe(const Record& record) {
  const Resume resume = StateOf(record);
  FiberInfo info = {
      .fiber = record.address.load(kRelaxed),
      .name = {},
      .state = PublicState(resume),
      .entry = record.entry,
      .arg_on_initialize = record.arg_on_initialize,
      .context = {record.context.load(kRelaxed), record.context_size},
      .frame = IsSuspended(resume) ? FrameOf(resume) : nullptr};
  std::ranges::copy(record.name, info.name);
  return info;
}

namespace {

std::vector<FiberInfo> DescribeAll() {
  const auto lock = LockBooks();
  std::vector<FiberInfo> fibers;
  fibers.reserve(books.records - books.finalized);
  ForEachRecord([&](const Record& record) {
    if (StateOf(record) != Resume::kFinalized)
      fibers.push_back(Describe(record));
  });
  return fibers;
}

[[noreturn, gnu::noinline]] void RaiseNoMemory() {
  weft::internal::Raise(std::make_error_code(std::errc::not_enough_memory),
                        "weft::guest::ListFibers");
}

}  // namespace
}  // namespace internal

std::vector<FiberInfo> ListFibers() {
  std::vector<FiberInfo> fibers;
  const bool failed = internal::WithRoom([&fibers] {
    weft::internal::Outcome<void> outcome;
    outcome.Capture([&fibers] { fibers = internal::DescribeAll(); });
    return outcome.exception() ? 1 : 0;
  });
  if (failed) internal::RaiseNoMemory();
  return fibers;
}

}  // namespace weft::guest
