// A channel without the type of its values, which the library reaches through a
// table of operations. The logic is in runtime/sync.

#ifndef WEFT_INTERNAL_CHANNEL_BASE_H_
#define WEFT_INTERNAL_CHANNEL_BASE_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/outcome.h"
#include "weft/internal/select_arm.h"
#include "weft/internal/spin_lock.h"
#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

enum class Direction : std::uint8_t { kSend, kReceive };

// Whether a T travels as the first bytes of a word, which the library copies
// with no call. That covers numbers and pointers.
template <typename T>
inline constexpr bool kTravelsAsWord =
    std::is_trivially_copyable_v<T> &&
    std::is_trivially_move_constructible_v<T> &&
    (sizeof(T) == sizeof(std::uintptr_t) || sizeof(T) == sizeof(std::uint32_t));

WEFT_ALWAYS_INLINE std::uintptr_t ToWord(const void* value,
                                         std::size_t size) noexcept {
  std::uintptr_t word = 0;
  std::memcpy(&word, value, size);
  return word;
}

// One send or receive. It is also the entry in the channel's list if it waits.
struct Transfer : Registration {
  enum class Result : std::uint8_t { kPending, kMoved, kClosed, kThrew };

  WEFT_ALWAYS_INLINE explicit Transfer(Direction way) noexcept
      : direction(way) {}

  union {
    void* place;  // A sender's T, or a receiver's empty std::optional<T>.
    std::uintptr_t word;  // In its place, the value itself.
  };
  std::exception_ptr* exception;  // Only set if moving a T can throw.
  Direction direction;
  Result result = Result::kPending;
};

// Room for the exception of a move, if T's can throw.
template <typename T, bool = std::is_nothrow_move_constructible_v<T>>
struct MoveException {
  void AttachTo(Transfer& transfer) noexcept {
    transfer.exception = &exception;
  }
  void Rethrow() const {
    if (exception) std::rethrow_exception(exception);
  }
  std::exception_ptr exception;
};

template <typename T>
struct MoveException<T, true> {
  void AttachTo(Transfer&) noexcept {}
  void Rethrow() const noexcept {}
};

template <typename T>
class TransferOf : public Transfer {
 public:
  WEFT_ALWAYS_INLINE explicit TransferOf(T& offered) noexcept
      : Transfer(Direction::kSend) {
    thrown_.AttachTo(*this);
    if constexpr (kTravelsAsWord<T>) {
      word = ToWord(std::addressof(offered), sizeof(T));
    } else {
      place = std::addressof(offered);
    }
  }
  WEFT_ALWAYS_INLINE explicit TransferOf(
      [[maybe_unused]] std::optional<T>* empty) noexcept
      : Transfer(Direction::kReceive) {
    thrown_.AttachTo(*this);
    if constexpr (!kTravelsAsWord<T>) place = empty;
  }
  TransferOf(const TransferOf&) = delete;
  TransferOf& operator=(const TransferOf&) = delete;

  // One of these follows the transfer, and throws if its move did. The first
  // gives whether the value was sent.
  WEFT_ALWAYS_INLINE bool FinishSend() const {
    thrown_.Rethrow();
    return result == Result::kMoved;
  }
  // `value` is the optional that the constructor got.
  WEFT_ALWAYS_INLINE void FinishReceive(
      [[maybe_unused]] std::optional<T>& value) const {
    thrown_.Rethrow();
    if constexpr (kTravelsAsWord<T>) {
      if (result != Result::kMoved) return;
      std::array<std::byte, sizeof(T)> bytes;
      std::memcpy(bytes.data(), &word, sizeof(T));
      value.emplace(std::bit_cast<T>(bytes));
    }
  }

 private:
  MoveException<T> thrown_;
};

// The library calls these under the channel's lock.
struct ValueOperations {
  // Gives false if the move threw, and stores the exception in `blamed`.
  using Move = bool (*)(void* value, void* to, Transfer& blamed) noexcept;

  std::size_t size;
  bool travels_as_word;  // The library then calls none of them.
  Move move_to_slot;
  Move move_to_optional;
  Move take_from_slot;  // To an optional. It then destroys what is left.
  void (*destroy)(void* value) noexcept;  // Null if there is nothing to do.
};

template <typename T>
class OperationsOn {
  // Code of T's that waited would keep the lock, and hang the worker in
  // silence. This makes such a wait stop the process with a message.
  template <typename Step>
  WEFT_ALWAYS_INLINE static bool WithoutSuspending(Step step) noexcept {
    WorkerBase* worker =
        std::is_trivially_copyable_v<T> ? nullptr : CurrentWorker();
    if (worker) worker->ForbidSuspension(1);
    const bool result = step();
    if (worker) worker->ForbidSuspension(-1);
    return result;
  }

  template <bool kToOptional>
  static bool Move(void* value, void* to, Transfer& blamed) noexcept {
    const auto move = [&] {
      T& source = *static_cast<T*>(value);
      if constexpr (kToOptional) {
        std::construct_at(static_cast<std::optional<T>*>(to), std::in_place,
                          std::move(source));
      } else {
        std::construct_at(static_cast<T*>(to), std::move(source));
      }
    };
    return WithoutSuspending([&] {
      return CallCatching(move, [&] {
        if constexpr (kToOptional) {
          std::construct_at(static_cast<std::optional<T>*>(to));
        }
        *blamed.exception = CaughtException();
      });
    });
  }

  static void Destroy(void* value) noexcept {
    std::destroy_at(static_cast<T*>(value));
  }

  static bool Take(void* slot, void* to, Transfer& blamed) noexcept {
    return Move<true>(slot, to, blamed) &&
           WithoutSuspending([slot] { return Destroy(slot), true; });
  }

 public:
  static constexpr ValueOperations kTable = {
      sizeof(T),    kTravelsAsWord<T>,
      &Move<false>, &Move<true>,
      &Take,        std::is_trivially_destructible_v<T> ? nullptr : &Destroy};
};

// Decides whether a caller pauses before it waits in a buffered channel.
// runtime/sync/batching.h has the reason, and these functions.
class Batching {
 public:
  inline void NoteWake() noexcept;
  inline bool ShouldPause() noexcept;
  inline void Pause(SpinLock& lock, const std::size_t& size) noexcept;

 private:
  const void* waking_thread_ = nullptr;  // The last to wake a waiter.
  std::uint16_t wakes_ = 0;
  std::uint16_t skips_ = 0;  // Of pauses, after the last one that was in vain.
  std::uint16_t skips_left_ = 0;
};

class WEFT_API ChannelBase {
 public:
  ChannelBase(const ValueOperations& operations, void* slots,
              std::size_t capacity) noexcept;

  // Each ends the transfer if it need not wait, and otherwise gives false with
  // the lock held.
  bool SendOrKeepLock(Transfer& sender) noexcept;
  bool ReceiveOrKeepLock(Transfer& receiver) noexcept;
  WEFT_ALWAYS_INLINE bool EndOrKeepLock(Transfer& transfer,
                                        Direction direction) noexcept {
    return direction == Direction::kSend ? SendOrKeepLock(transfer)
                                         : ReceiveOrKeepLock(transfer);
  }

  // For a transfer with no limit. `direction` repeats the transfer's own, so
  // that the compiler can see it.
  WEFT_ALWAYS_INLINE void Complete(Transfer& transfer,
                                   Direction direction) noexcept {
    RescheduleIfDue();
    if (EndOrKeepLock(transfer, direction)) return;
    WaiterRoom room;
    Perform(BeginWait(transfer, room));
  }
  WaitStatus Complete(Transfer& transfer, const WaitLimit& limit) noexcept;
  // Never suspends, and gives kTimedOut in place of waiting.
  WaitStatus TryComplete(Transfer& transfer) noexcept;

  // For a waiter that does not park. False if the transfer ended at once.
  bool CompleteOrEnlist(Transfer& transfer, Waiter& waiter) noexcept;
  // For an enlisted transfer that did not end its wait.
  void Leave(Transfer& transfer) noexcept;

  void Close() noexcept;
  bool closed() const noexcept;
  std::size_t size() const noexcept;
  std::size_t capacity() const noexcept { return capacity_; }

  // Destroys the values that are left, and gives the buffer to be freed.
  void* Dismantle() noexcept;

 private:
  friend class Selection;

  // These need `lock_`, and are explained in runtime/sync/channel_steps.h.
  inline bool TrySend(Transfer& sender, Registration*& woken) noexcept;
  inline bool TryReceive(Transfer& receiver, Registration*& woken) noexcept;
  inline bool HandOver(Transfer& sender, Transfer& receiver) noexcept;
  inline bool Push(Transfer& sender) noexcept;
  inline bool Pop(Transfer& receiver) noexcept;
  inline bool Try(Transfer& transfer, Direction direction,
                  Registration*& woken) noexcept;
  inline WaitList& ListOf(Direction direction) noexcept;

  // These are explained in runtime/sync/channel.cc.
  template <Direction kDirection>
  bool EndQuicklyOrKeepLock(Transfer& transfer) noexcept;
  template <Direction kDirection>
  bool EndSlowlyOrKeepLock(Transfer& transfer, bool holds_lock) noexcept;
  bool PauseAndRetry(Transfer& transfer) noexcept;
  inline void EnlistAndUnlock(Transfer& transfer, Waiter& waiter) noexcept;
  PendingSwitch BeginWait(Transfer& transfer, WaiterRoom& room) noexcept;

  mutable SpinLock lock_;
  bool closed_ = false;
  const std::uint8_t word_size_;  // Zero unless its values travel as words.
  WaitList senders_;
  WaitList receivers_;
  // The last to enlist. It may be gone, and serves only to prefetch.
  const Waiter* latest_waiter_ = nullptr;
  const ValueOperations* operations_;

  // The buffer is a ring of `capacity_` slots.
  std::size_t size_ = 0;
  std::size_t first_ = 0;
  std::size_t capacity_;
  std::byte* slots_;
  Batching batching_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_CHANNEL_BASE_H_
