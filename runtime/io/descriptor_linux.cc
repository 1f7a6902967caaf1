// Without this, fstat fails for large files and inode numbers on 32-bit
// targets.
#define _FILE_OFFSET_BITS 64  // NOLINT(bugprone-reserved-identifier)

#include "runtime/io/descriptor_linux.h"

#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <optional>
#include <span>
#include <system_error>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/base/process.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"

namespace weft::internal {
namespace {

// One bit for each number that an OwnDescriptor has. Every wait reads this, so
// it takes no lock. Pages that are never written cost no memory.
constexpr int kMostNumbers = 1 << 20;
constinit std::atomic<std::uint32_t> own_numbers[kMostNumbers / 32] = {};
constinit std::atomic<int> highest_own_number = 0;

std::atomic<std::uint32_t>& WordOf(int number) {
  return own_numbers[number / 32];
}
std::uint32_t BitOf(int number) { return std::uint32_t{1} << number % 32; }

// The child of a fork has no workers, and may close and reuse their numbers.
void ForgetOwnNumbers() {
  for (int number = 0; number <= highest_own_number; number += 32) {
    WordOf(number) = 0;
  }
}

void Close(int number) {
  const NoCancelScope no_cancel;
  close(number);
}

}  // namespace

OwnDescriptor::OwnDescriptor(int number) : number_(number) {
  // Every user can do without its descriptor, as it must at the process's
  // limit.
  if (number_ >= kMostNumbers) Close(std::exchange(number_, -1));
  if (number_ < 0) return;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once,
               [] { os::AroundFork(nullptr, nullptr, ForgetOwnNumbers); });
  int highest = highest_own_number;
  while (highest < number &&
         !highest_own_number.compare_exchange_weak(highest, number)) {
  }
  WordOf(number) |= BitOf(number);
}

OwnDescriptor::~OwnDescriptor() {
  if (number_ < 0) return;
  WordOf(number_) &= ~BitOf(number_);
  Close(number_);
}

bool OwnDescriptor::Has(int number) {
  return number >= 0 && number <= highest_own_number &&
         (WordOf(number) & BitOf(number)) != 0;
}

int OpenEpoll() { return epoll_create1(EPOLL_CLOEXEC); }
int OpenEvent() { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

void SignalEvent(int event) noexcept {
  const ErrnoSaver keep_errno;
  const NoCancelScope no_cancel;
  eventfd_write(event, 1);
}

std::optional<Inode> Inode::Of(int descriptor) {
  struct stat status;
  if (fstat(descriptor, &status) != 0) return std::nullopt;
  return Inode{status.st_dev, status.st_ino, status.st_mode & S_IFMT};
}

int PollUntil(std::span<pollfd> descriptors, Clock::time_point deadline) {
  const Clock::time_point now = Clock::now();
  const Clock::duration left = std::min<Clock::duration>(
      std::max(deadline, now) - now, std::chrono::hours(24));
  timespec timeout = {};
  timeout.tv_sec = left / std::chrono::seconds(1);
  timeout.tv_nsec = std::chrono::nanoseconds(left).count() % 1'000'000'000;
  return ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
}

short PollNow(int descriptor, short events) {
  pollfd entry = {descriptor, events, 0};
  const timespec no_time = {};
  ppoll(&entry, 1, &no_time, nullptr);
  return entry.revents;
}

std::error_code WaitResult(WaitStatus status, bool same_file) {
  // A caller may close the descriptor as soon as it has requested a stop.
  if (status == WaitStatus::kCancelled) {
    return std::make_error_code(std::errc::operation_canceled);
  }
  if (!same_file) return std::make_error_code(std::errc::bad_file_descriptor);
  if (status == WaitStatus::kOk) return {};
  return std::make_error_code(std::errc::timed_out);
}

}  // namespace weft::internal
