// A queue of values between tasks and plain threads, with any number of each.
//
//   weft::Channel<int> channel(8);
//   channel.Send(1);
//   channel.Close();
//   while (std::optional<int> value = channel.Receive()) Use(*value);
//
// Values arrive in order, and waiters are served in order. T's move constructor
// and the destructor of a moved-from T must neither wait nor use the channel.
// If moving a value from its sender throws, that Send throws; if moving it from
// the buffer does, Receive throws and the value stays.

#ifndef WEFT_CHANNEL_H_
#define WEFT_CHANNEL_H_

#include <cstddef>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/outcome.h"
#include "weft/internal/ring.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {
namespace internal {

// The part of a channel that does not depend on the type of its values.
struct WEFT_API ChannelBase {
  void Close() noexcept;

  mutable SpinLock lock_;
  bool closed_ = false;
  WaitList senders_;
  WaitList receivers_;
};

}  // namespace internal

template <typename T>
struct Received {
  WaitStatus status;
  std::optional<T> value;  // Present exactly if the status is kOk.

  explicit operator bool() const noexcept { return value.has_value(); }
};

template <typename T>
class Channel : private internal::ChannelBase {
 public:
  // With no capacity, each Send waits for its Receive. Throws std::bad_alloc.
  explicit Channel(std::size_t capacity = 0) : buffer_(capacity) {}
  ~Channel() {
    internal::RequireNoWaiters(senders_, lock_, "Channel");
    internal::RequireNoWaiters(receivers_, lock_, "Channel");
    // Tasks may still use a static channel while the process exits, so they
    // must not be able to reach the buffer once it is freed.
    lock_.lock();
    const internal::Ring<T> unreceived = std::move(buffer_);
    lock_.unlock();
  }

  // False if the channel is closed. A value that is not sent is not moved from.
  WEFT_ALWAYS_INLINE bool Send(T&& value) {
    return Put(value, nullptr) == WaitStatus::kOk;
  }
  WEFT_ALWAYS_INLINE bool Send(const T& value) { return Send(T(value)); }

  [[nodiscard]] WaitStatus Send(T&& value, const WaitLimit& limit) {
    return Put(value, &limit);
  }
  [[nodiscard]] WaitStatus Send(const T& value, const WaitLimit& limit) {
    return Send(T(value), limit);
  }
  // The Try forms never suspend, and give kTimedOut in place of waiting.
  [[nodiscard]] WaitStatus TrySend(T&& value) {
    return CompleteAtOnce<Sender>(value);
  }
  [[nodiscard]] WaitStatus TrySend(const T& value) { return TrySend(T(value)); }

  // Empty once the channel is closed and drained.
  WEFT_ALWAYS_INLINE std::optional<T> Receive() {
    std::optional<T> value;
    Get(value, nullptr);
    return value;
  }
  [[nodiscard]] Received<T> Receive(const WaitLimit& limit) {
    Received<T> received = {};
    received.status = Get(received.value, &limit);
    return received;
  }
  [[nodiscard]] Received<T> TryReceive() {
    Received<T> received = {};
    received.status = CompleteAtOnce<Receiver>(received.value);
    return received;
  }

  // Fails every send, waiting or to come. Closing again does nothing.
  void Close() noexcept { ChannelBase::Close(); }

  bool closed() const noexcept {
    const std::lock_guard guard(lock_);
    return closed_;
  }
  std::size_t size() const noexcept {
    const std::lock_guard guard(lock_);
    return buffer_.size();
  }
  std::size_t capacity() const noexcept { return buffer_.capacity(); }

 private:
  static constexpr bool kMoveMayThrow =
      !std::is_nothrow_move_constructible_v<T>;

  struct Sender : internal::ListWaiter {
    WEFT_ALWAYS_INLINE Sender(T& offer, const WaitLimit* ends_at) noexcept
        : ListWaiter(ends_at), value(offer) {}

    // Moves the value to `take`, on any thread. False if that threw.
    template <typename Take>
    WEFT_ALWAYS_INLINE bool Give(Take take) noexcept {
      if constexpr (kMoveMayThrow) {
        outcome.Capture([&] { take(std::move(value)); });
        return !outcome.exception();
      } else {
        take(std::move(value));
        return true;
      }
    }

    // For the sender itself, once it has been served.
    WaitStatus Finish() {
      if constexpr (kMoveMayThrow) outcome.Take();
      return WaitStatus::kOk;
    }

    struct Nothing {};
    T& value;
    std::conditional_t<kMoveMayThrow, internal::Outcome<void>, Nothing> outcome;
  };

  struct Receiver : internal::ListWaiter {
    WEFT_ALWAYS_INLINE Receiver(std::optional<T>& place,
                                const WaitLimit* ends_at) noexcept
        : ListWaiter(ends_at), slot(place) {}

    bool TakeFrom(Sender& sender) noexcept {
      return sender.Give([this](T&& value) { slot.emplace(std::move(value)); });
    }

    // It has no value only if it reached its limit during a move that threw.
    WaitStatus Finish() const noexcept {
      return kMoveMayThrow && !slot ? limit->Check() : WaitStatus::kOk;
    }

    std::optional<T>& slot;
  };

  // Holds the lock, and afterwards wakes the peers that were claimed under it.
  struct CriticalSection {
    explicit CriticalSection(internal::SpinLock& held) noexcept : lock(held) {
      lock.lock();
      ForbidSuspension(1);
    }
    WEFT_ALWAYS_INLINE ~CriticalSection() {
      ForbidSuspension(-1);
      lock.unlock();
      if (peers) kMoveMayThrow ? UnparkAll(peers) : Unpark(*peers);
    }
    // A move that waited would keep the lock, and hang the worker in silence.
    static void ForbidSuspension(int change) noexcept {
      if constexpr (!std::is_trivially_copyable_v<T>) {
        if (internal::WorkerBase* worker = internal::CurrentWorker()) {
          worker->ForbidSuspension(change);
        }
      }
    }
    void WakeLater(internal::ListWaiter& peer) noexcept {
      if constexpr (kMoveMayThrow) peer.next = peers;
      peers = &peer;
    }
    internal::SpinLock& lock;
    internal::ListWaiter* peers = nullptr;  // At most one, unless a move threw.
  };

  enum class Attempt { kDone, kClosed, kRefused, kEnlisted };

  // A waiter whose limit is reached stays out of the list. If a peer could
  // claim it, it would have to park, which the Try forms must never do.
  static Attempt Enlist(internal::ListWaiter& waiter,
                        internal::WaitList& list) {
    if (waiter.limit && waiter.limit->Check() != WaitStatus::kOk) {
      return Attempt::kRefused;
    }
    list.PushBack(waiter);
    return Attempt::kEnlisted;
  }

  WEFT_ALWAYS_INLINE WaitStatus Put(T& value, const WaitLimit* limit) {
    internal::RescheduleIfDue();
    Sender sender(value, limit);
    return Complete(sender, limit, "room in a channel", senders_);
  }
  WEFT_ALWAYS_INLINE WaitStatus Get(std::optional<T>& value,
                                    const WaitLimit* limit) {
    internal::RescheduleIfDue();
    Receiver receiver(value, limit);
    return Complete(receiver, limit, "a value from a channel", receivers_);
  }

  // `limit` repeats the party's own, so that the compiler can see a null one.
  template <typename Party>
  WEFT_ALWAYS_INLINE WaitStatus Complete(Party& party, const WaitLimit* limit,
                                         const char* what,
                                         internal::WaitList& list) {
    const Attempt attempt = Try(party);
    if (attempt == Attempt::kDone) return party.Finish();
    if (attempt == Attempt::kClosed) return WaitStatus::kClosed;
    if (limit && attempt == Attempt::kRefused) {
      internal::GiveWay();
      return limit->Check();
    }
    if (limit) {
      ParkWithLimit(party, what, list, lock_);
    } else {
      Perform(BeginPark(party, what));
    }
    const WaitStatus status = party.status();
    return kMoveMayThrow && status == WaitStatus::kOk ? party.Finish() : status;
  }

  template <typename Party, typename Slot>
  WaitStatus CompleteAtOnce(Slot& slot) {
    const WaitLimit at_once = WaitLimit::kAtOnce;
    Party party(slot, &at_once);
    const Attempt attempt = Try(party);
    if (attempt == Attempt::kDone) return party.Finish();
    return attempt == Attempt::kClosed ? WaitStatus::kClosed
                                       : WaitStatus::kTimedOut;
  }

  Attempt Try(Sender& sender) {
    CriticalSection section(lock_);
    if (closed_) return Attempt::kClosed;
    if (auto* receiver = static_cast<Receiver*>(receivers_.ClaimOne())) {
      if (!receiver->TakeFrom(sender) && receiver->Unclaim()) {
        receivers_.PushFront(*receiver);
      } else {
        section.WakeLater(*receiver);
      }
    } else if (!buffer_.full()) {
      buffer_.Push(std::move(sender.value));
    } else {
      return Enlist(sender, senders_);
    }
    return Attempt::kDone;
  }

  Attempt Try(Receiver& receiver) {
    CriticalSection section(lock_);
    const bool buffered = buffer_.size() > 0;
    if (buffered) {
      receiver.slot.emplace(std::move(buffer_.front()));
      buffer_.Pop();
    }
    const auto refill = [this](T&& value) { buffer_.Push(std::move(value)); };
    while (auto* sender = static_cast<Sender*>(senders_.ClaimOne())) {
      section.WakeLater(*sender);
      if (buffered ? sender->Give(refill) : receiver.TakeFrom(*sender)) {
        return Attempt::kDone;
      }
    }
    if (buffered) return Attempt::kDone;
    return closed_ ? Attempt::kClosed : Enlist(receiver, receivers_);
  }

  internal::Ring<T> buffer_;
};

}  // namespace weft

#endif  // WEFT_CHANNEL_H_
