#include "runtime/io/uring/ring.h"

#include <liburing.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <new>
#include <span>

#include "runtime/base/errno_saver.h"
#include "runtime/base/sanitizers.h"
#include "runtime/io/system.h"
#include "runtime/io/transfer.h"
#include "runtime/wait/cancellation.h"
#include "weft/internal/fatal.h"

namespace weft::internal {
namespace {

class LiburingRing final : public Ring {
 public:
  // Without this flag, which came with Linux 5.18, a request that fails early
  // would keep back those after it.
  LiburingRing()
      : number_(
            io_uring_queue_init(kCapacity, &ring_, IORING_SETUP_SUBMIT_ALL) == 0
                ? ring_.ring_fd
                : -1) {}

  ~LiburingRing() override {
    if (!number_) return;
    const NoCancelScope no_cancel;
    number_.Release();
    io_uring_queue_exit(&ring_);
  }

  bool is_open() const { return static_cast<bool>(number_); }

  std::size_t Perform(std::span<const IoTransfer* const> transfers,
                      std::span<long> results) noexcept override {
    const ErrnoSaver keep_errno;
    for (std::size_t i = 0; i < transfers.size(); ++i) {
      const IoTransfer& transfer = *transfers[i];
      io_uring_sqe* request = io_uring_get_sqe(&ring_);
      if (transfer.direction == kReading) {
        io_uring_prep_recv(request, transfer.id.number, transfer.data,
                           transfer.size, MSG_DONTWAIT);
      } else {
        io_uring_prep_send(request, transfer.id.number, transfer.data,
                           transfer.size, kSendFlags);
      }
      request->user_data = i;
    }
    const int submitted = std::max(io_uring_submit(&ring_), 0);
    for (int left = submitted; left > 0; --left) {
      io_uring_cqe& completion = NextCompletion();
      const IoTransfer& transfer = *transfers[completion.user_data];
      results[completion.user_data] = completion.res;
      if (msan::Unpoison && transfer.direction == kReading) {
        msan::Unpoison(transfer.data, std::max(completion.res, 0));
      }
      io_uring_cqe_seen(&ring_, &completion);
    }
    return submitted;
  }

 private:
  // It is there already, so this makes no system call.
  io_uring_cqe& NextCompletion() {
    for (io_uring_cqe* completion = nullptr;;) {
      const int result = io_uring_wait_cqe(&ring_, &completion);
      if (result == 0) return *completion;
      if (result != -EINTR) Die("io_uring did not complete a request");
    }
  }

  io_uring ring_ = {};
  PrivateDescriptor number_;
};

}  // namespace

std::unique_ptr<Ring> Ring::Open() noexcept {
  const ErrnoSaver keep_errno;
  std::unique_ptr<LiburingRing> ring(new (std::nothrow) LiburingRing);
  if (!ring || !ring->is_open()) return nullptr;
  return ring;
}

}  // namespace weft::internal
