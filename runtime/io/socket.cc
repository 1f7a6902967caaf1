// Reading and writing a Socket.

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <span>
#include <utility>

#include "runtime/io/batch.h"
#include "runtime/io/epoll/epoll_poller.h"
#include "runtime/io/owned_descriptor.h"
#include "runtime/io/owned_wait.h"
#include "runtime/io/sockets.h"
#include "runtime/io/system.h"
#include "runtime/io/transfer.h"
#include "runtime/sched/worker.h"
#include "runtime/wait/scope_exit.h"
#include "weft/internal/waiter.h"
#include "weft/net.h"

namespace weft {
namespace internal {
namespace {

// The caller's poller, if the caller is a task that may be suspended.
EpollPoller* PollerToWaitIn() {
  EpollPoller* poller = EpollPoller::OfTask();
  return poller && CurrentWorker()->may_suspend() ? poller : nullptr;
}

// With `skipped`, it may give -EAGAIN without asking the kernel, and says so.
WEFT_ALWAYS_INLINE long Attempt(const IoTransfer& transfer,
                                bool* skipped = nullptr) {
  EpollPoller* poller = PollerToWaitIn();
  {
    OwnedDescriptor::Use use(transfer.id, transfer.direction);
    if (!use) return -EBADF;
    if (transfer.size == 0) return 0;
    if (skipped && use.was_exhausted() && poller &&
        OwnedDescriptor::Of(transfer.id)
            .IsWatchedBy(poller->id(), transfer.direction)) {
      return *skipped = true, -EAGAIN;
    }
    // Parking in a batch could let a long task of lower priority begin.
    if (!poller || use.kind() == FileKind::kStream ||
        !poller->batch().Wants(transfer) || Worker::Current()->HasWorkBelow()) {
      const long result = transfer.Perform(use.kind());
      transfer.Note(result, use);
      return result;
    }
  }
  return poller->batch().Perform(transfer);
}

// Moves at least one byte, unless the stream has ended.
WEFT_ALWAYS_INLINE long TransferSome(const IoTransfer& transfer,
                                     const WaitLimit& limit) {
  RescheduleIfDue();
  bool skipped = false;
  const long result = Attempt(transfer, &skipped);
  if (result != -EAGAIN) return result;
  return RetryAfterWaits(
      {transfer.id, transfer.direction, &transfer}, limit,
      [&] { return Attempt(transfer); }, skipped);
}

// Ends a transfer of several steps at its limit. No single step would, if the
// peer does a little each time that the task gives way.
class ShortSteps {
 public:
  explicit ShortSteps(const WaitLimit& limit) : limit_(limit) {}

  // For a step that had to wait, or moved less than it was given. Gives 0 to go
  // on, or the limit's result. One more step is allowed, to find the end of the
  // stream.
  long Add() { return std::exchange(reached_, ResultOf(limit_.Check())); }

 private:
  const WaitLimit& limit_;
  long reached_ = 0;
};

WEFT_ALWAYS_INLINE IoResult<std::size_t> TransferAll(IoTransfer rest,
                                                     const WaitLimit& limit) {
  ShortSteps short_steps(limit);
  for (const std::size_t size = rest.size;;) {
    const long result = TransferSome(rest, limit);
    if (result > 0) rest.data += result, rest.size -= result;
    if (result <= 0 || rest.size == 0) return CountOf(size - rest.size, result);
    if (const long reached = short_steps.Add())
      return CountOf(size - rest.size, reached);
  }
}

IoTransfer WriteOf(DescriptorId id, std::span<const std::byte> bytes) {
  return {id, kWriting, const_cast<std::byte*>(bytes.data()), bytes.size()};
}

template <typename Write>
IoResult<std::size_t> AsOnlyWriter(DescriptorId id, const WaitLimit& limit,
                                   const Write& write) {
  OwnedDescriptor& record = OwnedDescriptor::Of(id);
  if (const long refusal = ResultOf(record.BeginWrite(id, limit))) {
    return ErrorOf(refusal);
  }
  const ScopeExit end([&] { record.EndWrite(id); });
  return write();
}

IoResult<std::size_t> WriteAllPieces(
    DescriptorId id, std::span<const std::span<const std::byte>> pieces,
    const WaitLimit& limit) {
  std::array<iovec, 64> some;
  ShortSteps short_steps(limit);
  bool fell_short = false;
  // `skip` is how much of the first piece has been written.
  for (std::size_t written = 0, skip = 0;;) {
    while (!pieces.empty() && skip >= pieces.front().size()) {
      skip -= pieces.front().size();
      pieces = pieces.subspan(1);
    }
    if (pieces.empty()) return written;
    if (const long reached = fell_short ? short_steps.Add() : 0)
      return CountOf(written, reached);
    const std::size_t count = std::min(pieces.size(), some.size());
    std::size_t offered = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const auto piece = pieces[i].subspan(i == 0 ? skip : 0);
      some[i] = {const_cast<std::byte*>(piece.data()), piece.size()};
      offered += piece.size();
    }
    RescheduleIfDue();
    int attempts = 0;
    const long result = Retry(id, kWriting, limit, [&] {
      ++attempts;
      return AttemptOn(id, kWriting, [&](FileKind kind) {
        return WritePieces(id.number, kind, some.data(), count);
      });
    });
    if (result <= 0) return CountOf(written, result);
    written += result, skip += result;
    fell_short = attempts > 1 || static_cast<std::size_t>(result) < offered;
  }
}

}  // namespace
}  // namespace internal

IoResult<std::size_t> Socket::Read(std::span<std::byte> buffer,
                                   const WaitLimit& limit) {
  return internal::CountOf(internal::TransferSome(
      {id(), internal::kReading, buffer.data(), buffer.size()}, limit));
}

IoResult<std::size_t> Socket::ReadAll(std::span<std::byte> buffer,
                                      const WaitLimit& limit) {
  return internal::TransferAll(
      {id(), internal::kReading, buffer.data(), buffer.size()}, limit);
}

IoResult<std::size_t> Socket::Write(std::span<const std::byte> bytes,
                                    const WaitLimit& limit) {
  const internal::IoTransfer transfer = internal::WriteOf(id(), bytes);
  return internal::AsOnlyWriter(id(), limit, [&] {
    return internal::CountOf(internal::TransferSome(transfer, limit));
  });
}

IoResult<std::size_t> Socket::WriteAll(std::span<const std::byte> bytes,
                                       const WaitLimit& limit) {
  const internal::IoTransfer transfer = internal::WriteOf(id(), bytes);
  return internal::AsOnlyWriter(
      id(), limit, [&] { return internal::TransferAll(transfer, limit); });
}

IoResult<std::size_t> Socket::WriteAll(
    std::span<const std::span<const std::byte>> pieces,
    const WaitLimit& limit) {
  return internal::AsOnlyWriter(id(), limit, [&, id = id()] {
    return internal::WriteAllPieces(id, pieces, limit);
  });
}

IoResult<void> Socket::ShutdownWrite() noexcept {
  return internal::StatusOf(internal::CallOn(
      id(), [](int number) { return shutdown(number, SHUT_WR); }));
}

IoResult<Address> Socket::PeerAddress() const noexcept {
  internal::NativeAddress address;
  const long result = internal::CallOn(id(), [&](int number) {
    return getpeername(number, address.get(), &address.size);
  });
  return result < 0 ? internal::ErrorOf(result) : address.ToAddress();
}

}  // namespace weft
