// Without this, offsets end at 2 GiB on 32-bit targets.
#define _FILE_OFFSET_BITS 64  // NOLINT(bugprone-reserved-identifier)

#include "weft/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <span>
#include <string>

#include "runtime/base/sanitizers.h"
#include "runtime/io/blocking_call.h"
#include "runtime/io/owned_descriptor.h"
#include "runtime/io/system.h"
#include "runtime/wait/wait.h"
#include "weft/internal/waiter.h"

namespace weft {
namespace internal {
namespace {

// RWF_NOWAIT and TMPFS_MAGIC, which not every C library defines.
constexpr int kOnlyFromCache = 8;
constexpr int kTmpfs = 0x01021994;

// Bounds the time for which copying from the cache holds a worker.
constexpr std::size_t kLargestReadByWorker = 256 << 10;
// A read may take a good part of a time slice, so the clock is read sooner than
// for other calls.
constexpr int kReadsBeforeASlice = 16;

bool FitsInAFile(std::uint64_t offset, std::size_t size) {
  constexpr std::uint64_t kEnd = std::numeric_limits<off_t>::max();
  return offset <= kEnd && size <= kEnd - offset;
}

int FlagsOf(FileMode mode) {
  switch (mode) {
    case FileMode::kRead:
      return O_RDONLY;
    case FileMode::kReadWrite:
      return O_RDWR;
    case FileMode::kCreate:
      return O_RDWR | O_CREAT;
    case FileMode::kCreateNew:
      return O_RDWR | O_CREAT | O_EXCL;
    case FileMode::kReplace:
      return O_RDWR | O_CREAT | O_TRUNC;
  }
  return O_RDONLY;
}

// Sets `id`. It may wait for the file system.
long OwnFile(int number, DescriptorId& id) {
  struct stat status;
  struct statfs system;
  const int flags = SystemCall(
      [&] { return fstat(number, &status) < 0 ? -1 : fcntl(number, F_GETFL); });
  if (flags < 0) return flags;
  if (S_ISDIR(status.st_mode)) return -EISDIR;
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) return -ESPIPE;
  // Linux would ignore the offset of each write.
  if (flags & O_APPEND) return -EINVAL;

  FileKind kind = FileKind::kFileWithoutCache;
  if (S_ISREG(status.st_mode) && !(flags & O_DIRECT)) {
    const bool in_memory =
        SystemCall([&] { return fstatfs(number, &system); }) == 0 &&
        system.f_type == kTmpfs;
    kind = in_memory ? FileKind::kFileInMemory : FileKind::kFile;
  }
  const auto owned = OwnedDescriptor::Own(number, kind);
  if (!owned) return -owned.error().value();
  id = *owned;
  return 0;
}

// Reads what is in memory. Gives 0 only at the end of the file, and -EAGAIN for
// whatever a blocking thread had better try.
WEFT_ALWAYS_INLINE long ReadFromCache(DescriptorId id, std::uint64_t offset,
                                      std::span<std::byte> buffer) {
  const OwnedDescriptor::Use use(id);
  if (!use) return -EBADF;
  if (use.kind() == FileKind::kFileWithoutCache) return -EAGAIN;
  // tmpfs has no disk to wait for, and so does not know the flag below.
  if (use.kind() == FileKind::kFileInMemory) {
    return SystemCall(
        [&] { return pread(id.number, buffer.data(), buffer.size(), offset); });
  }
  const iovec piece = {buffer.data(), buffer.size()};
  const long result = SystemCall([&] {
    return syscall(SYS_preadv2, long{id.number}, &piece, 1L,
                   static_cast<long>(offset), static_cast<long>(offset >> 32),
                   long{kOnlyFromCache});
  });
  if (result > 0 && msan::Unpoison) msan::Unpoison(buffer.data(), result);
  if (result != 0) return result > 0 ? result : -EAGAIN;
  // Linux 5.9 and 5.10 may give 0 before the end, says preadv2(2).
  struct stat status;
  const bool at_end =
      SystemCall([&] { return fstat(id.number, &status); }) == 0 &&
      offset >= static_cast<std::uint64_t>(status.st_size);
  return at_end ? 0 : -EAGAIN;
}

// Repeats `step`, which gets the descriptor and the count so far, on a blocking
// thread. The limit is looked at between steps.
template <typename Step>
IoResult<std::size_t> TransferRest(DescriptorId id, std::size_t done,
                                   std::size_t size, const WaitLimit& limit,
                                   const Step& step) {
  const long last = BlockingCall(limit, [&] {
    for (;;) {
      const long result =
          CallOn(id, [&](int number) { return step(number, done); });
      if (result <= 0 || (done += result) == size) return result;
      if (const long reached = ResultOf(limit.Check())) return reached;
    }
  });
  return CountOf(done, last);
}

template <typename Call>
long BlockingCallOn(DescriptorId id, const WaitLimit& limit, const Call& call) {
  return BlockingCall(limit, [&] { return CallOn(id, call); });
}

}  // namespace
}  // namespace internal

IoResult<File> File::Open(const std::filesystem::path& path, FileMode mode,
                          const WaitLimit& limit) {
  if (path.native().find('\0') != std::string::npos) {
    return internal::ErrorOf(-EINVAL);
  }
  internal::DescriptorId id;
  const long result = internal::BlockingCall(limit, [&]() -> long {
    // Without O_NONBLOCK, opening a named pipe would wait for its other end.
    const int flags =
        internal::FlagsOf(mode) | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    const int number =
        internal::SystemCall([&] { return open(path.c_str(), flags, 0666); });
    if (number < 0) return number;
    long owned =
        internal::SystemCall([&] { return fcntl(number, F_SETFL, 0); });
    if (owned == 0) owned = internal::OwnFile(number, id);
    if (owned < 0) internal::CloseDescriptor(number);
    return owned;
  });
  if (result < 0) return internal::ErrorOf(result);
  return File(id);
}

IoResult<File> File::Adopt(int descriptor, const WaitLimit& limit) {
  internal::DescriptorId id;
  long result = internal::CheckAdoptable(descriptor);
  if (result == 0) {
    result = internal::BlockingCall(
        limit, [&] { return internal::OwnFile(descriptor, id); });
  }
  if (result < 0) return internal::ErrorOf(result);
  internal::SystemCall([&] { return fcntl(descriptor, F_SETFD, FD_CLOEXEC); });
  return File(id);
}

IoResult<std::size_t> File::ReadAt(std::uint64_t offset,
                                   std::span<std::byte> buffer,
                                   const WaitLimit& limit) {
  if (!internal::FitsInAFile(offset, buffer.size())) {
    return internal::ErrorOf(-EINVAL);
  }
  const internal::DescriptorId file = id();
  if (buffer.empty()) return internal::CountOf(is_open() ? 0 : -EBADF);
  for (std::size_t done = 0;;) {
    internal::RescheduleIfDue(done == 0 ? internal::kReadsBeforeASlice : 0);
    const std::size_t size =
        std::min(buffer.size() - done, internal::kLargestReadByWorker);
    const long result = internal::ReadFromCache(file, offset + done,
                                                buffer.subspan(done, size));
    if (result == -EAGAIN) {
      return internal::TransferRest(
          file, done, buffer.size(), limit, [&](int number, std::size_t at) {
            return pread(number, &buffer[at], buffer.size() - at, offset + at);
          });
    }
    if (result <= 0 || (done += result) == buffer.size()) {
      return internal::CountOf(done, result);
    }
  }
}

IoResult<std::size_t> File::WriteAt(std::uint64_t offset,
                                    std::span<const std::byte> bytes,
                                    const WaitLimit& limit) {
  if (!internal::FitsInAFile(offset, bytes.size())) {
    return internal::ErrorOf(-EFBIG);
  }
  return internal::TransferRest(id(), 0, bytes.size(), limit,
                                [&](int number, std::size_t at) {
                                  return pwrite(number, bytes.data() + at,
                                                bytes.size() - at, offset + at);
                                });
}

IoResult<void> File::Sync(const WaitLimit& limit) {
  return internal::StatusOf(internal::BlockingCallOn(id(), limit, fsync));
}

IoResult<std::uint64_t> File::Size(const WaitLimit& limit) const {
  struct stat status = {};
  const long result = internal::BlockingCallOn(
      id(), limit, [&](int number) { return fstat(number, &status); });
  if (result < 0) return internal::ErrorOf(result);
  return static_cast<std::uint64_t>(status.st_size);
}

IoResult<void> File::Resize(std::uint64_t size, const WaitLimit& limit) {
  if (!internal::FitsInAFile(size, 0)) return internal::ErrorOf(-EFBIG);
  return internal::StatusOf(internal::BlockingCallOn(
      id(), limit,
      [&](int number) { return ftruncate(number, static_cast<off_t>(size)); }));
}

}  // namespace weft
