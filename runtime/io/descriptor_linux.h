// What both kinds of descriptor wait need from the system.

#ifndef WEFT_RUNTIME_IO_DESCRIPTOR_LINUX_H_
#define WEFT_RUNTIME_IO_DESCRIPTOR_LINUX_H_

#include <poll.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <system_error>

#include "runtime/wait/clock.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// The kernel tells nobody that a descriptor was closed, and drops the events
// that were pending for it. So a wait checks this often that its file is there.
inline constexpr std::chrono::milliseconds kCloseCheckPeriod{100};

// A descriptor that Weft has opened for itself.
class OwnDescriptor {
 public:
  // Takes the result of the call that opened it, which may be a failure.
  explicit OwnDescriptor(int number);
  OwnDescriptor(const OwnDescriptor&) = delete;
  OwnDescriptor& operator=(const OwnDescriptor&) = delete;
  ~OwnDescriptor();

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }

  // Whether one has this number. A caller that waits for such a number has
  // closed the file that it means.
  static bool Has(int number);

 private:
  int number_;
};

int OpenEpoll();
int OpenEvent();
void SignalEvent(int event) noexcept;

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

// ppoll, because poll and epoll_wait count only in milliseconds.
int PollUntil(std::span<pollfd> descriptors, Clock::time_point deadline);

// What poll reports for the descriptor now.
short PollNow(int descriptor, short events);

// The result of a wait that ended with `status`. `same_file` says whether the
// number still means the file that the wait began with.
std::error_code WaitResult(WaitStatus status, bool same_file);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_DESCRIPTOR_LINUX_H_
