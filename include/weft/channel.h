// A queue of values between tasks and plain threads, with any number of each.
//
//   weft::Channel<int> channel(8);
//   channel.Send(1);
//   channel.Close();
//   while (std::optional<int> value = channel.Receive()) Use(*value);
//
// Values arrive in order, and waiters are served in order. T's move constructor
// and the destructor of a moved-from T must neither wait nor use a channel.
// If moving a value from its sender throws, that Send throws; if moving it from
// the buffer does, Receive throws and the value stays.

#ifndef WEFT_CHANNEL_H_
#define WEFT_CHANNEL_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "weft/arch/attributes.h"
#include "weft/internal/channel_base.h"
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

template <typename T>
class Channel {
 public:
  // With no capacity, each Send waits for its Receive. Throws std::bad_alloc.
  explicit Channel(std::size_t capacity = 0)
      : base_(internal::OperationsOn<T>::kTable,
              capacity ? std::allocator<T>().allocate(capacity) : nullptr,
              capacity) {}
  ~Channel() {
    const std::size_t slot_count = capacity();
    if (void* slots = base_.Dismantle()) {
      std::allocator<T>().deallocate(static_cast<T*>(slots), slot_count);
    }
  }

  // False if the channel is closed. A value that is not sent is not moved from.
  WEFT_ALWAYS_INLINE bool Send(T&& value) {
    Operation send(value);
    base_.Complete(send, internal::Direction::kSend);
    return send.FinishSend();
  }
  WEFT_ALWAYS_INLINE bool Send(const T& value) { return Send(T(value)); }

  [[nodiscard]] WaitStatus Send(T&& value, const WaitLimit& limit) {
    Operation send(value);
    const WaitStatus status = base_.Complete(send, limit);
    send.FinishSend();
    return status;
  }
  [[nodiscard]] WaitStatus Send(const T& value, const WaitLimit& limit) {
    return Send(T(value), limit);
  }
  // The Try forms never suspend, and give kTimedOut in place of waiting.
  [[nodiscard]] WaitStatus TrySend(T&& value) {
    Operation send(value);
    const WaitStatus status = base_.TryComplete(send);
    send.FinishSend();
    return status;
  }
  [[nodiscard]] WaitStatus TrySend(const T& value) { return TrySend(T(value)); }

  // Empty once the channel is closed and drained.
  WEFT_ALWAYS_INLINE std::optional<T> Receive() {
    std::optional<T> value;
    Operation receive(&value);
    base_.Complete(receive, internal::Direction::kReceive);
    receive.FinishReceive(value);
    return value;
  }
  [[nodiscard]] Received<T> Receive(const WaitLimit& limit) {
    Received<T> received = {};
    Operation receive(&received.value);
    received.status = base_.Complete(receive, limit);
    receive.FinishReceive(received.value);
    return received;
  }
  [[nodiscard]] Received<T> TryReceive() {
    Received<T> received = {};
    Operation receive(&received.value);
    received.status = base_.TryComplete(receive);
    receive.FinishReceive(received.value);
    return received;
  }

  // Fails every send, waiting or to come. Closing again does nothing.
  void Close() noexcept { base_.Close(); }

  bool closed() const noexcept { return base_.closed(); }
  std::size_t size() const noexcept { return base_.size(); }
  std::size_t capacity() const noexcept { return base_.capacity(); }

 private:
  friend struct internal::Access;

  using Operation = internal::TransferOf<T>;

  internal::ChannelBase base_;
};

}  // namespace weft

#endif  // WEFT_CHANNEL_H_
