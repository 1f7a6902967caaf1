// Many reads and writes of sockets in one system call, through io_uring.
//
// No request is ever left with the kernel. Each has MSG_DONTWAIT, so it has
// completed, if only with EAGAIN, when the call returns; epoll does the
// waiting. So there is nothing to cancel, the kernel holds no buffer of a
// waiting task, and any thread can use the ring. Requests that stayed in flight
// would be completed only by the thread that made them, which may be stuck in a
// long task.

#ifndef WEFT_RUNTIME_IO_URING_RING_H_
#define WEFT_RUNTIME_IO_URING_RING_H_

#include <cstddef>
#include <memory>
#include <span>

namespace weft::internal {

struct IoTransfer;

class Ring {
 public:
  static constexpr std::size_t kCapacity = 64;

  // Null if Weft was built without liburing, or the system refuses.
  static std::unique_ptr<Ring> Open() noexcept;
  virtual ~Ring() = default;

  // Performs the transfers from the first on, and gives how many. If that is
  // not all of them, the ring must not be used again.
  virtual std::size_t Perform(std::span<const IoTransfer* const> transfers,
                              std::span<long> results) noexcept = 0;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_URING_RING_H_
