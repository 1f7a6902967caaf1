// Without this, fstat fails for large files and inode numbers on 32-bit
// targets.
#define _FILE_OFFSET_BITS 64  // NOLINT(bugprone-reserved-identifier)

#include "runtime/io/system.h"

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

// One bit for each number that a PrivateDescriptor has. Every wait reads this,
// so it takes no lock. Pages that are never written cost no memory.
constexpr int kMostNumbers = 1 << 20;
constinit std::atomic<std::uint32_t> private_numbers[kMostNumbers / 32] = {};
constinit std::atomic<int> highest_private_number = 0;

std::atomic<std::uint32_t>& WordOf(int number) {
  return private_numbers[number / 32];
}
std::uint32_t BitOf(int number) { return std::uint32_t{1} << number % 32; }

// The child of a fork has no workers, and may close and reuse their numbers.
void ForgetPrivateNumbers() {
  for (int number = 0; number <= highest_private_number; number += 32) {
    WordOf(number) = 0;
  }
}

}  // namespace

PrivateDescriptor::PrivateDescriptor(int number) : number_(number) {
  // Every user can do without its descriptor, as it must at the process's
  // limit.
  if (number_ >= kMostNumbers) CloseDescriptor(std::exchange(number_, -1));
  if (number_ < 0) return;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once,
               [] { os::AroundFork(nullptr, nullptr, ForgetPrivateNumbers); });
  int highest = highest_private_number;
  while (highest < number &&
         !highest_private_number.compare_exchange_weak(highest, number)) {
  }
  WordOf(number) |= BitOf(number);
}

PrivateDescriptor::~PrivateDescriptor() {
  const int number = number_;
  Release();
  if (number >= 0) CloseDescriptor(number);
}

void PrivateDescriptor::Release() {
  if (number_ >= 0) WordOf(number_) &= ~BitOf(number_);
  number_ = -1;
}

bool PrivateDescriptor::Has(int number) {
  return number >= 0 && number <= highest_private_number &&
         (WordOf(number) & BitOf(number)) != 0;
}

WEFT_OPAQUE int& ErrnoOfThisThread() noexcept { return errno; }

int CloseDescriptor(int number) noexcept {
  // Linux has closed it even if the call is interrupted.
  return SystemCall(
      [&] { return close(number) < 0 && errno != EINTR ? -1 : 0; });
}

int OpenEpoll() {
  return SystemCall([] { return epoll_create1(EPOLL_CLOEXEC); });
}

int OpenEvent() {
  return SystemCall([] { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); });
}

int ControlEpoll(int epoll, int operation, int descriptor, std::uint32_t events,
                 std::uint64_t key) noexcept {
  epoll_event event = {.events = events, .data = {.u64 = key}};
  return SystemCall(
      [&] { return epoll_ctl(epoll, operation, descriptor, &event); });
}

bool SetInEpoll(int epoll, int descriptor, std::uint32_t events,
                std::uint64_t key) noexcept {
  const int added = ControlEpoll(epoll, EPOLL_CTL_ADD, descriptor, events, key);
  return added == 0 ||
         (added == -EEXIST &&
          ControlEpoll(epoll, EPOLL_CTL_MOD, descriptor, events, key) == 0);
}

void SignalEvent(int event) noexcept {
  SystemCall([&] { return eventfd_write(event, 1); });
}

bool TakeSignal(int event) noexcept {
  eventfd_t count;
  return SystemCall([&] { return eventfd_read(event, &count); }) == 0;
}

std::optional<Inode> Inode::Of(int descriptor) {
  struct stat status;
  if (SystemCall([&] { return fstat(descriptor, &status); }) != 0) {
    return std::nullopt;
  }
  return Inode{status.st_dev, status.st_ino, status.st_mode & S_IFMT};
}

int PollUntil(std::span<pollfd> descriptors, Clock::time_point deadline) {
  const Clock::time_point now = Clock::now();
  const Clock::duration left = std::min<Clock::duration>(
      std::max(deadline, now) - now, std::chrono::hours(24));
  timespec timeout = {};
  timeout.tv_sec = left / std::chrono::seconds(1);
  timeout.tv_nsec = std::chrono::nanoseconds(left).count() % 1'000'000'000;
  const ErrnoSaver keep_errno;
  const int count = ppoll(descriptors.data(), descriptors.size(),
                          deadline == kNever ? nullptr : &timeout, nullptr);
  return count < 0 ? -errno : count;
}

short PollNow(int descriptor, IoDirection direction) {
  pollfd entry = {descriptor, PollEvents(direction), 0};
  const timespec no_time = {};
  SystemCall([&] { return ppoll(&entry, 1, &no_time, nullptr); });
  return entry.revents;
}

std::error_code ErrorOf(long failure) noexcept {
  if (failure == kTimedOut) return std::make_error_code(std::errc::timed_out);
  if (failure == kCancelled) {
    return std::make_error_code(std::errc::operation_canceled);
  }
  return {static_cast<int>(-failure), std::system_category()};
}

}  // namespace weft::internal
