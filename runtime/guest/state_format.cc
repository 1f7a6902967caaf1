#include "runtime/guest/state_format.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/little_endian.h"
#include "runtime/guest/record.h"
#include "runtime/guest/record_table.h"
#include "runtime/guest/rules.h"
#include "weft/guest_state.h"

namespace weft::guest::internal {
namespace {

constexpr char kMagic[] = "WEFTSAVE";
constexpr std::uint64_t kVersion = 1;

// The words of the header.
enum : std::size_t {
  kMagicWord,
  kVersionWord,
  kKindWord,
  kProcessWord,
  kSizeCheckWord,
  kCountWord,
  kHeaderWords,
};

// A fiber's second word has its state in the low byte, as an index into this,
// then its flags, and its age in the upper half.
constexpr Resume kStates[] = {Resume::kFresh, Resume::kSuspended,
                              Resume::kRunning, Resume::kExited,
                              Resume::kFinalized};
constexpr unsigned kFlagsShift = 8;
constexpr unsigned kAgeShift = 32;
constexpr std::uint64_t kOverflowReported = 4;

std::size_t FiberBytes(StateKind kind) {
  return kWordBytes * (kind == StateKind::kNative ? 13 : 22);
}

// The header and the checksum.
constexpr std::size_t kFixedBytes = kWordBytes * (kHeaderWords + 1);

std::uint64_t WordAt(std::span<const std::byte> bytes, std::size_t index) {
  return LoadLittleEndian(&bytes[index * kWordBytes]);
}

StateKind KindOf(std::span<const std::byte> bytes) {
  return static_cast<StateKind>(WordAt(bytes, kKindWord));
}

// Each step can be undone, so a change to any one word changes the result. The
// mixing is SplitMix64's, which spreads each bit over the whole sum, so that a
// flipped bit in the next word does not cancel it.
std::uint64_t Checksum(std::span<const std::byte> bytes) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < bytes.size() / kWordBytes - 1; ++i) {
    sum ^= WordAt(bytes, i);
    sum = (sum ^ sum >> 30) * 0xbf58476d1ce4e5b9;
    sum = (sum ^ sum >> 27) * 0x94d049bb133111eb;
    sum ^= sum >> 31;
  }
  return sum;
}

struct Writer {
  void Word(std::uint64_t word) {
    StoreLittleEndian(std::exchange(at, at + kWordBytes), word);
  }
  void Text(const Name& name) {
    std::memcpy(std::exchange(at, at + sizeof name), name.data(), sizeof name);
  }
  std::byte* at;
};

struct Reader {
  void Word(std::uint64_t& word) {
    word = LoadLittleEndian(std::exchange(at, at + kWordBytes));
  }
  void Text(Name& name) {
    std::memcpy(name.data(), std::exchange(at, at + sizeof name), sizeof name);
  }
  const std::byte* at;
};

// The layout of a fiber, for both directions.
template <typename Stream>
void Transcribe(Stream stream, StateKind kind, SavedFiber& fiber,
                std::uint64_t& status) {
  stream.Word(fiber.address);
  stream.Word(status);
  stream.Word(fiber.description.entry);
  stream.Word(fiber.description.argument);
  stream.Word(fiber.description.context);
  stream.Word(fiber.description.context_size);
  stream.Text(fiber.description.name);
  stream.Word(fiber.stamp);
  stream.Word(fiber.continuation.out);
  if (kind == StateKind::kNative) {
    return stream.Word(fiber.continuation.registers[0]);
  }
  for (std::uint64_t& word : fiber.continuation.registers) stream.Word(word);
  stream.Word(fiber.continuation.thread);
}

bool HasStarted(Resume state) {
  return IsSuspended(state) || state == Resume::kRunning;
}

StateError WriteFiber(const RecordTable& table, const Record& record,
                      Address address, StateKind kind, SaveContinuation save,
                      std::byte* at) {
  const Resume state = StateOf(record);
  SavedFiber fiber = {};
  fiber.address = address;
  if (!RecordTable::Describe(record, address, fiber.description)) {
    return StateError::kInUse;
  }
  std::uint64_t flags = fiber.description.flags;
  if (HasStarted(state)) {
    const StateError error = save(record, state, fiber.continuation);
    if (error != kNoError) return error;
    if (record.context) fiber.stamp = record.stamp;
    if (record.overflow_reported) flags |= kOverflowReported;
  }
  const std::uint64_t age = std::min(table.AgeOf(record), kOldestAge);
  std::uint64_t status =
      (std::ranges::find(kStates, std::min(state, Resume::kSuspended)) -
       kStates) |
      flags << kFlagsShift | age << kAgeShift;
  Transcribe(Writer{at}, kind, fiber, status);
  return kNoError;
}

// Returns false if the status is none that a writer gives.
bool ReadFiber(std::span<const std::byte> bytes, std::size_t index,
               SavedFiber& fiber) {
  const StateKind kind = KindOf(bytes);
  std::uint64_t status = 0;
  Transcribe(
      Reader{&bytes[kWordBytes * kHeaderWords + index * FiberBytes(kind)]},
      kind, fiber, status);
  const std::uint64_t state = status % (1 << kFlagsShift);
  const std::uint64_t flags = static_cast<std::uint32_t>(status) >> kFlagsShift;
  fiber.age = static_cast<std::uint32_t>(status >> kAgeShift);
  if (state >= std::size(kStates) || flags > (kAllFlags | kOverflowReported) ||
      fiber.age > kOldestAge) {
    return false;
  }
  fiber.state = kStates[state];
  fiber.description.flags = flags & kAllFlags;
  fiber.overflow_reported = flags & kOverflowReported;
  return true;
}

// Whether a guest's calls could have made this fiber.
bool IsPossible(const SavedFiber& fiber, StateKind kind) {
  const Description& given = fiber.description;
  const auto* const name =
      reinterpret_cast<const unsigned char*>(given.name.data());
  if (CheckPointers(fiber.address, given.context) != SCE_OK || !given.entry ||
      CheckContextSize(given.context, given.context_size, {}) != SCE_OK ||
      PackName([name](std::size_t i) { return name[i]; }) != given.name) {
    return false;
  }
  if (fiber.state == Resume::kRunning && kind == StateKind::kNative) {
    return false;
  }
  if (!HasStarted(fiber.state)) return true;
  if (!given.context) return fiber.state == Resume::kRunning;
  return fiber.stamp - given.context < given.context_size;
}

StateError CheckFraming(std::span<const std::byte> bytes) {
  const auto start = bytes.first(std::min<std::size_t>(bytes.size(), 8));
  if (!std::ranges::equal(start,
                          std::as_bytes(std::span(kMagic, start.size())))) {
    return StateError::kNotAState;
  }
  if (bytes.size() < kWordBytes * (kVersionWord + 1)) {
    return StateError::kTruncated;
  }
  // A later version may differ in all that follows.
  if (WordAt(bytes, kVersionWord) > kVersion) return StateError::kNewer;
  if (bytes.size() < kFixedBytes) return StateError::kTruncated;
  const StateKind kind = KindOf(bytes);
  if (WordAt(bytes, kVersionWord) == 0 ||
      (kind != StateKind::kNative && kind != StateKind::kMachine)) {
    return StateError::kDamaged;
  }
  const std::size_t room = bytes.size() - kFixedBytes;
  const std::uint64_t count = WordAt(bytes, kCountWord);
  if (count > room / FiberBytes(kind)) return StateError::kTruncated;
  return count * FiberBytes(kind) == room &&
                 WordAt(bytes, bytes.size() / kWordBytes - 1) == Checksum(bytes)
             ? kNoError
             : StateError::kDamaged;
}

}  // namespace

std::size_t StateSize(const Library& library, StateKind kind) {
  std::size_t size = kFixedBytes;
  library.fibers.ForEach([&](const Record& record, Address /*address*/) {
    if (!library.fibers.MayForget(record)) size += FiberBytes(kind);
  });
  return size;
}

StateError WriteState(const Library& library, Origin origin,
                      SaveContinuation save, std::span<std::byte> bytes) {
  if (bytes.size() < kFixedBytes) return StateError::kInUse;
  // In order of address, so that equal states are equal bytes.
  struct Entry {
    Address address;
    const Record* record;
  };
  const std::size_t fiber_bytes = FiberBytes(origin.kind);
  const std::size_t count = (bytes.size() - kFixedBytes) / fiber_bytes;
  const std::unique_ptr<Entry[]> entries(new (std::nothrow) Entry[count]);
  if (!entries) return StateError::kMemory;
  std::size_t found = 0;
  library.fibers.ForEach([&](const Record& record, Address address) {
    if (library.fibers.MayForget(record)) return;
    if (found < count) entries[found] = {address, &record};
    ++found;
  });
  if (kFixedBytes + found * fiber_bytes != bytes.size()) {
    return StateError::kInUse;
  }
  std::sort(entries.get(), entries.get() + count,
            [](Entry a, Entry b) { return a.address < b.address; });

  std::memcpy(bytes.data(), kMagic, kWordBytes);
  Writer writer = {&bytes[kWordBytes * kVersionWord]};
  writer.Word(kVersion);
  writer.Word(static_cast<std::uint64_t>(origin.kind));
  writer.Word(origin.process);
  writer.Word(library.size_check ? 1 : 0);
  writer.Word(count);
  for (const auto& [address, record] : std::span(entries.get(), count)) {
    const StateError error = WriteFiber(library.fibers, *record, address,
                                        origin.kind, save, writer.at);
    if (error != kNoError) return error;
    writer.at += fiber_bytes;
  }
  writer.Word(Checksum(bytes));
  return kNoError;
}

StateError CheckState(std::span<const std::byte> bytes, Origin origin) {
  if (const StateError error = CheckFraming(bytes); error != kNoError) {
    return error;
  }
  if (KindOf(bytes) != origin.kind) return StateError::kOtherKind;
  if (WordAt(bytes, kProcessWord) != origin.process) {
    return origin.kind == StateKind::kNative ? StateError::kOtherProcess
                                             : StateError::kDamaged;
  }
  if (WordAt(bytes, kSizeCheckWord) > 1) return StateError::kDamaged;
  Address previous = 0;
  for (std::size_t i = 0; i < CountSavedFibers(bytes); ++i) {
    SavedFiber fiber = {};
    if (!ReadFiber(bytes, i, fiber) || !IsPossible(fiber, origin.kind) ||
        std::exchange(previous, fiber.address) >= fiber.address) {
      return StateError::kDamaged;
    }
  }
  return kNoError;
}

std::size_t CountSavedFibers(std::span<const std::byte> bytes) {
  return static_cast<std::size_t>(WordAt(bytes, kCountWord));
}

SavedFiber ReadSavedFiber(std::span<const std::byte> bytes, std::size_t index) {
  SavedFiber fiber = {};
  ReadFiber(bytes, index, fiber);
  return fiber;
}

StateError ClearForLoading(Library& library, std::span<const std::byte> bytes,
                           void (*drop)(Record&)) {
  using enum RecordTable::ResetResult;
  const auto result = library.fibers.Reset(CountSavedFibers(bytes), drop);
  if (result == kInUse) return StateError::kInUse;
  if (result == kOutOfMemory) return StateError::kMemory;
  library.size_check = WordAt(bytes, kSizeCheckWord) != 0;
  return kNoError;
}

Record* LoadFiber(Library& library, const SavedFiber& fiber, Resume frame) {
  Record* const record =
      library.fibers.Insert(fiber.address, fiber.description).record;
  if (!record) return nullptr;
  record->stamp = fiber.stamp;
  record->out = fiber.continuation.out;
  record->overflow_reported = fiber.overflow_reported;
  library.fibers.SetAge(*record, fiber.age);
  Publish(*record, IsSuspended(fiber.state) ? frame : fiber.state);
  return record;
}

}  // namespace weft::guest::internal
