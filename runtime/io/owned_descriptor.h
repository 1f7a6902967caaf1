// The state behind a Socket, Listener, UdpSocket or File.
//
// There is one record for each descriptor number, and it is never freed. A
// handle or an epoll event names the record together with a generation, which
// Close changes. So a late call or event finds out safely that it is too late.
//
// The number itself is protected by a count of uses. A use lasts for one system
// call, and Close waits for those in progress before it closes. No call can
// therefore reach the file that gets the number next.
//
// epoll reports these descriptors by edge: it says when one has become ready,
// not that it still is. Each direction counts those events, and remembers the
// count at which a call last found nothing more to do. A caller may sleep only
// while the two are equal.

#ifndef WEFT_RUNTIME_IO_OWNED_DESCRIPTOR_H_
#define WEFT_RUNTIME_IO_OWNED_DESCRIPTOR_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <utility>

#include "runtime/io/system.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/waiter.h"
#include "weft/io_handle.h"
#include "weft/wait_limit.h"

namespace weft::internal {

enum class FileKind : std::uint8_t {
  // A read that does not fill its buffer has emptied the socket, so no further
  // call is needed to learn that.
  kPlainTcp,
  kSocket,
  kStream,  // A pipe, a terminal, or anything else that can be polled.
  kFile,
  kFileInMemory,
  kFileWithoutCache,
};

// A worker's epoll instance. No two ever have the same serial number.
struct EpollId {
  int descriptor = -1;
  std::uint32_t serial = 0;
};

struct IoTransfer;

// A waiter's entry in a record's list, or in a batch. A batch can make the
// transfer that the waiter has come for, and leaves the result here.
struct IoRegistration : Registration {
  IoRegistration(Waiter& owner, const IoTransfer* wanted) noexcept
      : Registration(owner), transfer(wanted) {}

  const IoTransfer* const transfer;  // May be null.
  long result = -EAGAIN;
};

// Entries whose waiters have been claimed, and are still to be unparked.
class Claimed {
 public:
  Claimed() = default;
  Claimed(const Claimed&) = delete;
  Claimed& operator=(const Claimed&) = delete;

  void Add(Registration& entry) {
    entry.next = nullptr;
    *std::exchange(end_, &entry.next) = &entry;
    ++size_;
  }
  Registration* chain() const { return first_; }
  int size() const { return size_; }

 private:
  Registration* first_ = nullptr;
  Registration** end_ = &first_;
  int size_ = 0;
};

class alignas(64) OwnedDescriptor {
 public:
  static constexpr int kMostNumbers = 1 << 23;
  // Set in the key of each epoll event that is for OnEvent.
  static constexpr std::uint64_t kKeyBit = std::uint64_t{1} << 63;

  class Use;

  // Starts a new generation. Fails, and leaves `number` open, without memory.
  static IoResult<DescriptorId> Own(int number, FileKind kind) noexcept;
  // The same for the result of a call that opens a descriptor, which is closed
  // if this fails.
  static IoResult<DescriptorId> OwnNew(int opened, FileKind kind) noexcept;
  // Empty unless a handle owns the number.
  static std::optional<DescriptorId> Find(int number) noexcept;

  static OwnedDescriptor& Of(DescriptorId id) noexcept {
    if (id.number < 0) [[unlikely]] {
      return none_;
    }
    return pages_[id.number / kPerPage].load(
        std::memory_order_acquire)[id.number % kPerPage];
  }

  static void OnEvent(EpollId from, std::uint64_t key, std::uint32_t events,
                      Claimed& claimed) noexcept;

  bool IsOpen(DescriptorId id) noexcept {
    const std::lock_guard guard(lock_);
    return generation_ == id.generation;
  }

  // Closing takes two steps. The first refuses new calls, ends all waits and
  // leaves `epoll`; it is empty if the descriptor was closed already, and
  // otherwise says whether the second may take long.
  std::optional<bool> BeginClose(DescriptorId id, EpollId epoll) noexcept;
  int FinishClose(DescriptorId id) noexcept;
  // For a caller that finds another between those steps. It does not wait for a
  // second step that may take long, since that may need the caller's worker.
  void AwaitClose(DescriptorId id) noexcept;

  // Whether `epoll` has been asked for the events of this direction.
  bool IsWatchedBy(EpollId epoll, IoDirection direction) const noexcept {
    return sides_[direction].epoll.load(std::memory_order_relaxed) ==
           epoll.serial;
  }

  enum class Enlisted : std::uint8_t { kNo, kWatched, kUnwatched };
  // Queues `entry` for the next event, unless one has come since the last call
  // found nothing to do, or the descriptor is closed. kUnwatched means that
  // `epoll` is missing or has refused, so that only a close is sure to wake it.
  Enlisted Enlist(DescriptorId id, IoDirection direction, IoRegistration& entry,
                  EpollId epoll) noexcept;
  void Leave(IoDirection direction, Registration& entry) noexcept;

  // Keeps the bytes of one write together. Writers take turns in order.
  WaitStatus BeginWrite(DescriptorId id, const WaitLimit& limit) noexcept;
  void EndWrite(DescriptorId id) noexcept;

 private:
  static constexpr int kPerPage = 256;

  struct Side {
    WaitList waiters;
    std::uint32_t events = 1;
    std::uint32_t exhausted_at = 0;
    // The serial number of the instance in which the latest waiter waited.
    std::atomic<std::uint32_t> epoll = 0;
  };

  static OwnedDescriptor* At(int number) noexcept;
  static void ResetAfterFork();
  static std::uint64_t Key(DescriptorId id) noexcept;
  template <typename Condition>
  void HoldThreadUntil(const Condition& condition) noexcept;
  // Unlocks, and wakes everybody.
  void EndGeneration(std::unique_lock<SpinLock>& guard) noexcept;

  static std::atomic<OwnedDescriptor*> pages_[kMostNumbers / kPerPage];
  static OwnedDescriptor none_;  // For a handle that was never open.

  SpinLock lock_;
  std::uint32_t uses_ = 0;
  std::uint64_t generation_ = 1;  // Even while it is open.
  FileKind kind_ = FileKind::kStream;
  bool writing_ = false;
  std::uint32_t wanted_events_ = 0;
  std::array<Side, 2> sides_;
  WaitList next_writers_;
  std::optional<std::uint64_t> closing_;  // The generation for AwaitClose.
};

// Keeps the number from being closed, if it is still open.
class OwnedDescriptor::Use {
 public:
  explicit Use(DescriptorId id, IoDirection direction = kReading) noexcept
      : direction_(direction) {
    OwnedDescriptor& record = Of(id);
    const std::lock_guard guard(record.lock_);
    if (record.generation_ != id.generation) return;
    record_ = &record;
    ++record.uses_;
    kind_ = record.kind_;
    events_ = record.sides_[direction].events;
    was_exhausted_ = events_ == record.sides_[direction].exhausted_at;
  }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  ~Use() {
    if (!record_) return;
    const std::lock_guard guard(record_->lock_);
    if (is_exhausted_) record_->sides_[direction_].exhausted_at = events_;
    --record_->uses_;
  }

  explicit operator bool() const { return record_ != nullptr; }
  FileKind kind() const { return kind_; }
  // Whether no event has come since a call found nothing more to do.
  bool was_exhausted() const { return was_exhausted_; }
  void NoteExhausted() { is_exhausted_ = true; }

 private:
  OwnedDescriptor* record_ = nullptr;
  std::uint32_t events_ = 0;
  const IoDirection direction_;
  FileKind kind_ = FileKind::kStream;
  bool was_exhausted_ = false;
  bool is_exhausted_ = false;
};

// One system call on the descriptor, unless it is closed.
template <typename Call>
long CallOn(DescriptorId id, const Call& call) noexcept {
  const OwnedDescriptor::Use use(id);
  return use ? SystemCall([&] { return call(id.number); }) : -EBADF;
}

// Checks that a descriptor of the user's is open and has no owner.
int CheckAdoptable(int number) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_OWNED_DESCRIPTOR_H_
