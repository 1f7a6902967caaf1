// A queue of values between tasks and plain threads, with any number of each.
//
//   weft::Channel<int> channel(8);
//   channel.Send(1);
//   channel.Close();
//   while (std::optional<int> value = channel.Receive()) Use(*value);
//
// Values arrive in order, and so are waiters served unless moving a T may
// throw. T's move constructor and the destructor of a moved-from T must neither
// wait nor use the channel.

#ifndef WEFT_CHANNEL_H_
#define WEFT_CHANNEL_H_

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/parking.h"
#include "weft/internal/ring.h"
#include "weft/internal/spin_lock.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

template <typename T>
struct Received {
  WaitStatus status;
  std::optional<T> value;  // Present exactly if the status is kOk.

  explicit operator bool() const noexcept { return value.has_value(); }
};

template <typename T>
class Channel {
 public:
  // With no capacity, each Send waits for its Receive. Throws std::bad_alloc.
  explicit Channel(std::size_t capacity = 0) : buffer_(capacity) {}
  ~Channel() {
    internal::Vacate(senders_, lock_, "Channel");
    internal::Vacate(receivers_, lock_, "Channel");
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
  [[nodiscard]] WaitStatus TrySend(T&& value) {
    return Send(std::move(value), WaitLimit::kAtOnce);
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
  [[nodiscard]] Received<T> TryReceive() { return Receive(WaitLimit::kAtOnce); }

  // Fails every send, waiting or to come. Closing again does nothing.
  void Close() noexcept {
    lock_.lock();
    closed_ = true;
    internal::Waiter* senders = senders_.ClaimAll(WaitStatus::kClosed);
    internal::Waiter* receivers = receivers_.ClaimAll(WaitStatus::kClosed);
    lock_.unlock();
    UnparkAll(senders);
    UnparkAll(receivers);
  }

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

  // A waiter that is woken but not served tries again. That happens only where
  // a move may throw, so that each exception goes to one caller and no value is
  // lost.
  template <typename Slot>
  struct Party : internal::Waiter {
    WEFT_ALWAYS_INLINE Party(Slot& place, const WaitLimit* ends_at) noexcept
        : Waiter(ends_at), slot(place) {}
    Slot& slot;
    bool served = false;
  };
  using Sender = Party<T>;
  using Receiver = Party<std::optional<T>>;

  // Holds the lock, and afterwards wakes the peer that was claimed under it.
  struct Visit {
    explicit Visit(internal::SpinLock& held) noexcept : lock(held) {
      lock.lock();
    }
    WEFT_ALWAYS_INLINE ~Visit() {
      lock.unlock();
      if (peer) Unpark(*peer);
    }
    internal::SpinLock& lock;
    internal::Waiter* peer = nullptr;
  };

  enum class Attempt { kDone, kClosed, kRefused, kEnlisted };

  // A mere try stays out of the list, so that it never has to suspend.
  static Attempt Enlist(internal::Waiter& waiter, internal::WaitList& list) {
    if (waiter.limit && waiter.limit->deadline() == WaitLimit::kAtOnce) {
      return Attempt::kRefused;
    }
    list.PushBack(waiter);
    return Attempt::kEnlisted;
  }

  WEFT_ALWAYS_INLINE WaitStatus Put(T& value, const WaitLimit* limit) {
    return Complete(value, limit, "room in a channel", senders_);
  }
  WEFT_ALWAYS_INLINE WaitStatus Get(std::optional<T>& value,
                                    const WaitLimit* limit) {
    return Complete(value, limit, "a value from a channel", receivers_);
  }

  template <typename Slot>
  WEFT_ALWAYS_INLINE WaitStatus Complete(Slot& slot, const WaitLimit* limit,
                                         const char* what,
                                         internal::WaitList& list) {
    for (;;) {
      Party<Slot> party(slot, limit);
      const Attempt attempt = Try(party);
      if (attempt == Attempt::kDone) return WaitStatus::kOk;
      if (attempt == Attempt::kClosed) return WaitStatus::kClosed;
      if (limit && attempt == Attempt::kRefused) return limit->Check();
      const WaitStatus status = Park(party, what, list, lock_);
      if (!kMoveMayThrow || party.served || status != WaitStatus::kOk) {
        return status;
      }
    }
  }

  Attempt Try(Sender& sender) {
    Visit visit(lock_);
    if (closed_) return Attempt::kClosed;
    if ((visit.peer = receivers_.ClaimOne()) != nullptr) {
      auto& receiver = static_cast<Receiver&>(*visit.peer);
      receiver.slot.emplace(std::move(sender.slot));
      receiver.served = true;
    } else if (!buffer_.full()) {
      buffer_.Push(std::move(sender.slot));
    } else {
      return Enlist(sender, senders_);
    }
    return Attempt::kDone;
  }

  Attempt Try(Receiver& receiver) {
    Visit visit(lock_);
    const bool buffered = buffer_.size() > 0;
    if (buffered) {
      receiver.slot.emplace(std::move(buffer_.front()));
      buffer_.Pop();
    }
    if ((visit.peer = senders_.ClaimOne()) != nullptr) {
      auto& sender = static_cast<Sender&>(*visit.peer);
      if (!buffered) {
        receiver.slot.emplace(std::move(sender.slot));
      } else if (!kMoveMayThrow) {
        buffer_.Push(std::move(sender.slot));
      }
      sender.served = !buffered || !kMoveMayThrow;
    } else if (!buffered) {
      return closed_ ? Attempt::kClosed : Enlist(receiver, receivers_);
    }
    return Attempt::kDone;
  }

  mutable internal::SpinLock lock_;
  bool closed_ = false;
  internal::WaitList senders_;
  internal::WaitList receivers_;
  internal::Ring<T> buffer_;
};

}  // namespace weft

#endif  // WEFT_CHANNEL_H_
