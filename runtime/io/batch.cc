#include "runtime/io/batch.h"

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "runtime/base/sanitizers.h"
#include "runtime/base/seccomp_linux.h"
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
  // ThreadSanitizer would not see that a write comes before its read.
  if (tsan::Acquire) return false;
  return !HasSeccompFilter();
}

}  // namespace

void Batch::OpenRingOnce() noexcept {
  if (std::exchange(tried_to_open_, true) || !MayUseRing()) return;
  std::unique_ptr<Ring> ring = Ring::Open();
  const std::lock_guard guard(lock_);
  ring_ = std::move(ring);
}

bool Batch::HasRing() noexcept {
  OpenRingOnce();
  const std::lock_guard guard(lock_);
  return ring_ != nullptr;
}

// Gives whether there is room for another.
bool Batch::Add(IoRegistration& request) noexcept {
  const std::lock_guard guard(lock_);
  const std::size_t size = size_.load(std::memory_order_relaxed) + 1;
  requests_[size - 1] = &request;
  size_.store(size, std::memory_order_relaxed);
  return size < requests_.size();
}

void Batch::Serve(const Claimed& claimed) noexcept {
  if (expected_ == 0 && claimed.size() < kFewest) {
    return UnparkAll(claimed.chain());
  }
  OpenRingOnce();
  expected_ += claimed.size();
  for (Registration* next = claimed.chain(); next;) {
    auto& entry =
        static_cast<IoRegistration&>(*std::exchange(next, next->next));
    if (!entry.transfer || !Wants(*entry.transfer)) {
      Unpark(*entry.waiter);
    } else if (!Add(entry)) {
      Flush();
    }
  }
  Flush();
}

bool Batch::CatchUp() noexcept {
  const int woken = Flush();
  // If none has come for so long, the others have other things to do.
  expected_ = std::exchange(arrived_, false) ? expected_ + woken : 0;
  if (expected_ < kFewest) expected_ = 0;
  return woken > 0;
}

void Batch::OnArrival() noexcept {
  arrived_ = true;
  if (--expected_ > 0) return;
  const int woken = Flush();
  if (woken >= kFewest) expected_ = woken;
}

long Batch::Perform(const IoTransfer& transfer) noexcept {
  Waiter waiter(nullptr);
  IoRegistration request(waiter, &transfer);
  if (!Add(request)) expected_ += Flush();
  OnArrival();
  internal::Perform(BeginPark(waiter, "a batch of reads and writes"));
  return request.result;
}

int Batch::FlushSome() noexcept {
  std::unique_lock guard(lock_);
  const std::span requests(requests_.data(),
                           size_.load(std::memory_order_relaxed));
  size_.store(0, std::memory_order_relaxed);
  Claimed all;
  // Those of open sockets move to the front.
  std::size_t count = 0;
  for (IoRegistration* request : requests) {
    all.Add(*request);
    const IoTransfer& transfer = *request->transfer;
    if (!uses_[count].emplace(transfer.id, transfer.direction)) {
      request->result = -EBADF;
    } else if (uses_[count]->kind() == FileKind::kStream) {
      uses_[count].reset();
    } else {
      requests[count] = request;
      transfers_[count++] = &transfer;
    }
  }

  const std::size_t done =
      ring_ ? ring_->Perform(std::span(transfers_).first(count), results_) : 0;
  if (done < count) ring_.reset();
  for (std::size_t i = 0; i < count; ++i) {
    const IoTransfer& transfer = *transfers_[i];
    requests[i]->result =
        i < done ? results_[i] : transfer.Perform(uses_[i]->kind());
    transfer.Note(requests[i]->result, *uses_[i]);
    uses_[i].reset();
  }
  guard.unlock();
  UnparkAll(all.chain());
  return all.size();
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
