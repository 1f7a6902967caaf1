#include "runtime/io/batch.h"

#include <sys/prctl.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <mutex>
#include <span>

#include "runtime/io/epoll/epoll_poller.h"
#include "runtime/io/system.h"
#include "runtime/io/transfer.h"
#include "runtime/io/uring/ring.h"
#include "weft/internal/waiter.h"
#include "weft/io.h"

namespace weft {
namespace internal {
namespace {

constinit std::atomic<IoBackend> chosen_backend = IoBackend::kAutomatic;

bool MayUseRing() {
  const IoBackend chosen = chosen_backend;
  if (chosen != IoBackend::kAutomatic) return chosen == IoBackend::kIoUring;
  // A filter may answer a call by killing the process, and there is no way to
  // ask it first.
  return SystemCall([] { return prctl(PR_GET_SECCOMP, 0, 0, 0, 0); }) <= 0;
}

}  // namespace

struct Batch::Request : ListWaiter {
  explicit Request(const Transfer& wanted)
      : ListWaiter(nullptr), transfer(wanted) {}

  const Transfer& transfer;
  long result = -EBADF;
};

bool Batch::HasRing() noexcept {
  if (!tried_to_open_) [[unlikely]] {
    tried_to_open_ = true;
    if (MayUseRing()) ring_ = Ring::Open();
    ring_works_ = ring_ != nullptr;
  }
  return ring_works_.load(std::memory_order_relaxed);
}

void Batch::Expect(int tasks) noexcept {
  if (tasks > 0) expected_ = tasks >= kFewest && HasRing() ? tasks : 0;
}

long Batch::Perform(const Transfer& transfer) noexcept {
  Request request(transfer);
  lock_.lock();
  const std::size_t size = size_.load(std::memory_order_relaxed) + 1;
  requests_[size - 1] = &request;
  size_.store(size, std::memory_order_relaxed);
  lock_.unlock();
  if (--expected_ == 0 || size == requests_.size()) Expect(expected_ + Flush());
  internal::Perform(BeginPark(request, "a batch of reads and writes"));
  return request.result;
}

int Batch::FlushSome() noexcept {
  std::unique_lock guard(lock_);
  const std::span requests(requests_.data(),
                           size_.load(std::memory_order_relaxed));
  size_.store(0, std::memory_order_relaxed);
  Registration* chain = nullptr;
  Registration** end = &chain;
  // Those whose descriptors are still open move to the front.
  std::size_t count = 0;
  for (Request* request : requests) {
    *end = request, end = &request->next;
    const Transfer& transfer = request->transfer;
    if (!uses_[count].emplace(transfer.id, transfer.direction)) continue;
    requests[count] = request;
    transfers_[count++] = &transfer;
  }
  *end = nullptr;

  const std::size_t done =
      ring_ ? ring_->Perform(std::span(transfers_).first(count), results_) : 0;
  if (done < count) ring_works_ = false, ring_.reset();
  for (std::size_t i = 0; i < count; ++i) {
    const Transfer& transfer = *transfers_[i];
    requests[i]->result =
        i < done ? results_[i] : transfer.Perform(uses_[i]->kind());
    transfer.Note(requests[i]->result, *uses_[i]);
    uses_[i].reset();
  }
  guard.unlock();
  UnparkAll(chain);
  return static_cast<int>(requests.size());
}

}  // namespace internal

void ChooseIoBackend(IoBackend backend) noexcept {
  internal::chosen_backend = backend;
}

IoBackend CurrentIoBackend() noexcept {
  internal::EpollPoller* poller = internal::EpollPoller::OpenForTask();
  return poller && poller->batch().HasRing() ? IoBackend::kIoUring
                                             : IoBackend::kEpoll;
}

}  // namespace weft
