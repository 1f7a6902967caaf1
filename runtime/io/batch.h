// Gathers the reads and writes of one worker's tasks into batches. With
// io_uring a batch is one system call. It pays without one too: by the time of
// a task's next read its peer has often sent more, which saves a call that
// finds nothing, and a wait.
//
// When a poll finds several sockets ready, it makes the transfers that their
// tasks wait for, all at once. Each of those tasks is then likely to answer. So
// each parks with its next transfer, and the last one performs them all. Should
// one not come, the next poll does it: the worker's own, or that of an idle
// worker if this one is stuck. A task that is woken alone makes its own calls.

#ifndef WEFT_RUNTIME_IO_BATCH_H_
#define WEFT_RUNTIME_IO_BATCH_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>

#include "runtime/io/owned_descriptor.h"
#include "runtime/io/transfer.h"
#include "runtime/io/uring/ring.h"
#include "weft/internal/spin_lock.h"

namespace weft::internal {

// Only Flush may be called from another thread than the worker's.
class Batch {
 public:
  // Unparks the waiters that a poll has claimed.
  void Serve(const Claimed& claimed) noexcept;
  // For the start of a poll. Gives whether it woke a task.
  bool CatchUp() noexcept;
  // For a worker that has no task left.
  void ExpectNobody() noexcept { expected_ = 0; }

  // Whether the transfer is better made by Perform.
  bool Wants(const IoTransfer& transfer) const noexcept {
    return expected_ > 0 && transfer.size <= kLargest;
  }
  // Gives the result, perhaps on another worker.
  long Perform(const IoTransfer& transfer) noexcept;
  // For a task that is going to wait instead.
  void ExpectOneLess() noexcept {
    if (expected_ > 0) OnArrival();
  }

  // Performs what has been gathered, and gives how many tasks that woke.
  int Flush() noexcept {
    return size_.load(std::memory_order_relaxed) > 0 ? FlushSome() : 0;
  }

  // Opens the ring at the first call, if that is allowed.
  bool HasRing() noexcept;

 private:
  // Fewer would not pay for the extra switches.
  static constexpr int kFewest = 4;
  // For more, the copying outweighs the system call, and a batch of them would
  // push each other's bytes out of the cache.
  static constexpr std::size_t kLargest = 16 << 10;

  void OpenRingOnce() noexcept;
  bool Add(IoRegistration& request) noexcept;
  void OnArrival() noexcept;
  int FlushSome() noexcept;

  int expected_ = 0;      // Tasks that were woken together, and have not come.
  bool arrived_ = false;  // Whether any has come since the last poll.
  bool tried_to_open_ = false;
  std::atomic<std::size_t> size_ = 0;

  SpinLock lock_;  // Guards changes to `size_`, and the rest.
  std::unique_ptr<Ring> ring_;
  std::array<IoRegistration*, Ring::kCapacity> requests_;
  // For FlushSome, which may run on a small stack.
  std::array<std::optional<OwnedDescriptor::Use>, Ring::kCapacity> uses_;
  std::array<const IoTransfer*, Ring::kCapacity> transfers_;
  std::array<long, Ring::kCapacity> results_;
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_BATCH_H_
