// The system calls that all of runtime/io shares.
//
// Inside this layer a result is a `long`, as the kernel gives it: a count, or
// an error number with its sign changed. errno itself is of no use here,
// because a task may change threads between a call and the look at its error.

#ifndef WEFT_RUNTIME_IO_SYSTEM_H_
#define WEFT_RUNTIME_IO_SYSTEM_H_

#include <poll.h>

#include <cerrno>
#include <cstdint>
#include <optional>
#include <span>
#include <system_error>
#include <utility>

#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "weft/arch/attributes.h"
#include "weft/io_result.h"
#include "weft/wait_limit.h"

namespace weft::internal {

enum IoDirection : std::uint8_t { kReading, kWriting };

inline short PollEvents(IoDirection direction) {
  return direction == kReading ? POLLIN : POLLOUT;
}

// The results of a call that reached its limit. No error number is this large.
inline constexpr long kTimedOut = -5000, kCancelled = -5001;

inline long ResultOf(WaitStatus status) {
  if (status == WaitStatus::kOk) return 0;
  if (status == WaitStatus::kClosed) return -EBADF;
  return status == WaitStatus::kTimedOut ? kTimedOut : kCancelled;
}

// Empty for zero.
std::error_code ErrorOf(long failure) noexcept;

inline IoResult<void> StatusOf(long result) {
  if (result < 0) return ErrorOf(result);
  return {};
}

inline IoResult<std::size_t> CountOf(long result) {
  if (result < 0) return ErrorOf(result);
  return static_cast<std::size_t>(result);
}

// For a transfer of several steps.
inline IoResult<std::size_t> CountOf(std::size_t transferred,
                                     long last_result) {
  if (last_result < 0) return {transferred, ErrorOf(last_result)};
  return transferred;
}

// errno, at an address that the compiler cannot keep across a wait.
int& ErrnoOfThisThread() noexcept;

// Gives the result of `call`, which sets errno when it gives less than zero. It
// repeats an interrupted call, keeps errno, and is no cancellation point.
//
// This and its hot callers are inlined because the kernel may wipe the return
// predictor, after which each frame above a system call costs a misprediction.
template <typename Call>
WEFT_ALWAYS_INLINE auto SystemCall(const Call& call) noexcept
    -> decltype(call()) {
  int& error = ErrnoOfThisThread();
  const int saved = error;
  const NoCancelScope no_cancel(CurrentWorker() == nullptr);
  for (;;) {
    const auto result = call();
    if (result >= 0) [[likely]] {
      return error = saved, result;
    }
    if (error != EINTR) return -std::exchange(error, saved);
  }
}

// A descriptor that Weft has opened for itself.
class PrivateDescriptor {
 public:
  // Takes the result of the call that opened it, which may be a failure.
  explicit PrivateDescriptor(int number);
  PrivateDescriptor(const PrivateDescriptor&) = delete;
  PrivateDescriptor& operator=(const PrivateDescriptor&) = delete;
  ~PrivateDescriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  // Leaves the closing to the caller.
  void Release();

  // Whether one has this number. A caller that waits for such a number has
  // closed the file that it means.
  static bool Has(int number);

 private:
  int number_;
};

int CloseDescriptor(int number) noexcept;

int OpenEpoll();
int ControlEpoll(int epoll, int operation, int descriptor, std::uint32_t events,
                 std::uint64_t key) noexcept;
// Adds the descriptor, or changes its registration if it has one.
bool SetInEpoll(int epoll, int descriptor, std::uint32_t events,
                std::uint64_t key) noexcept;

int OpenEvent();
void SignalEvent(int event) noexcept;
bool TakeSignal(int event) noexcept;

// Tells sockets, pipes and named files apart. It does not tell one eventfd from
// another, nor two openings of one file.
struct Inode {
  // Empty if the descriptor is not open.
  static std::optional<Inode> Of(int descriptor);
  bool operator==(const Inode&) const = default;

  std::uint64_t device;
  std::uint64_t number;
  std::uint32_t type;  // S_IFSOCK, S_IFIFO and so on.
};

// ppoll, because poll and epoll_wait count only in milliseconds. This is a
// cancellation point.
int PollUntil(std::span<pollfd> descriptors, Clock::time_point deadline);

// What poll reports for the descriptor now.
short PollNow(int descriptor, IoDirection direction);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_SYSTEM_H_
