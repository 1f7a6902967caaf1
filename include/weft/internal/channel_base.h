// A channel without the type of its values, which the library reaches through a
// table of operations. The logic is in runtime/sync.

#ifndef WEFT_INTERNAL_CHANNEL_BASE_H_
#define WEFT_INTERNAL_CHANNEL_BASE_H_

#include <cstddef>
#include <cstdint>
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

// One send or receive. It is also the entry in the channel's list if it waits.
struct Transfer : Registration {
  enum class Result : std::uint8_t { kPending, kMoved, kClosed, kThrew };

  WEFT_ALWAYS_INLINE Transfer(Direction way, void* value_place) noexcept
      : place(value_place), direction(way) {}

  void* place;  // A sender's T, or a receiver's empty std::optional<T>.
  std::exception_ptr* exception;  // Null if moving a T cannot throw.
  Direction direction;
  Result result = Result::kPending;
};

// Room for the exception of a move, if T's can throw.
template <typename T, bool = std::is_nothrow_move_constructible_v<T>>
struct MoveException {
  std::exception_ptr* place() noexcept { return &exception; }
  void Rethrow() const {
    if (exception) std::rethrow_exception(exception);
  }
  std::exception_ptr exception;
};

template <typename T>
struct MoveException<T, true> {
  std::exception_ptr* place() noexcept { return nullptr; }
  void Rethrow() const noexcept {}
};

template <typename T>
struct TransferOf : Transfer {
  WEFT_ALWAYS_INLINE explicit TransferOf(T& offered) noexcept
      : Transfer(Direction::kSend, std::addressof(offered)) {
    exception = thrown.place();
  }
  WEFT_ALWAYS_INLINE explicit TransferOf(std::optional<T>* empty) noexcept
      : Transfer(Direction::kReceive, empty) {
    exception = thrown.place();
  }
  TransferOf(const TransferOf&) = delete;
  TransferOf& operator=(const TransferOf&) = delete;

  // Gives `answer`, unless the move threw.
  template <typename Answer>
  Answer Finish(Answer answer) const {
    thrown.Rethrow();
    return answer;
  }

  MoveException<T> thrown;
};

// The library calls these under the channel's lock.
struct ValueOperations {
  // Gives false if the move threw, and stores the exception in `blamed`.
  using Move = bool (*)(void* value, void* to, Transfer& blamed) noexcept;

  std::size_t size;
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
      sizeof(T), &Move<false>, &Move<true>, &Take,
      std::is_trivially_destructible_v<T> ? nullptr : &Destroy};
};

class WEFT_API ChannelBase {
 public:
  ChannelBase(const ValueOperations& operations, void* slots,
              std::size_t capacity) noexcept;

  // For a transfer with no limit, which has its result after the switch.
  PendingSwitch BeginSend(Transfer& sender, WaiterRoom& room) noexcept;
  PendingSwitch BeginReceive(Transfer& receiver, WaiterRoom& room) noexcept;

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
  inline bool Try(Transfer& transfer, Direction direction,
                  Registration*& woken) noexcept;
  inline bool Push(Transfer& sender) noexcept;
  inline bool Pop(Transfer& receiver) noexcept;
  inline WaitList& ListOf(Direction direction) noexcept;

  inline bool EndOrKeepLock(Transfer& transfer, Direction direction) noexcept;
  bool EndOrKeepLock(Transfer& transfer) noexcept;
  template <Direction kDirection>
  PendingSwitch Begin(Transfer& transfer, WaiterRoom& room) noexcept;

  mutable SpinLock lock_;
  bool closed_ = false;
  WaitList senders_;
  WaitList receivers_;
  const ValueOperations* operations_;

  // The buffer is a ring of `capacity_` slots.
  std::size_t size_ = 0;
  std::size_t first_ = 0;
  std::size_t capacity_;
  std::byte* slots_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_CHANNEL_BASE_H_
