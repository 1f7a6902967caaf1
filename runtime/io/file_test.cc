#include "weft/file.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>
#include <vector>

#include "runtime/io/testing.h"
#include "runtime/sched/testing.h"
#include "weft/blocking.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

class Files : public testing::Test {
 protected:
  ~Files() override { unlink(path_.c_str()); }

  const std::string path_ = testing::TempDir() + std::to_string(getpid());
};

TEST_F(Files, AreReadAndWrittenAtAnyOffset) {
  const std::vector<std::byte> sent = Pattern(700'000);
  constexpr std::uint64_t kFar = std::uint64_t{5} << 30;
  AsThreadAndAsTask([&](Scheduler&) {
    for (const bool in_memory : {false, true}) {
      File file = (in_memory ? File::Adopt(memfd_create("test", 0))
                             : File::Open(path_, FileMode::kReplace))
                      .value();
      EXPECT_EQ(fcntl(file.descriptor(), F_GETFD), FD_CLOEXEC);
      errno = EDOM;
      EXPECT_EQ(file.WriteAt(kFar, sent), sent.size());
      EXPECT_TRUE(file.Sync());
      EXPECT_EQ(file.Size(), kFar + sent.size());
      // All in the cache, then its first part, then none.
      for (const std::uint64_t cached : {sent.size(), sent.size() / 2, {}}) {
        posix_fadvise(file.descriptor(), kFar + cached, 0, POSIX_FADV_DONTNEED);
        std::vector<std::byte> read(sent.size() + 1);
        EXPECT_EQ(file.ReadAt(kFar, read), sent.size());
        EXPECT_TRUE(std::equal(sent.begin(), sent.end(), read.begin()));
      }
      EXPECT_TRUE(file.Resize(3));
      std::byte few[5];
      EXPECT_EQ(file.ReadAt(1, few), 2U);
      EXPECT_EQ(file.ReadAt(9, few), 0U);
      EXPECT_EQ(file.ReadAt(-1, few).error(), std::errc::invalid_argument);
      EXPECT_TRUE(file.Close());
      EXPECT_EQ(file.ReadAt(0, few).error(), kBad);
      EXPECT_EQ(file.WriteAt(0, few).error(), kBad);
      EXPECT_EQ(errno, EDOM);
    }
  });
}

TEST_F(Files, OpenInEachMode) {
  for (const FileMode mode : {FileMode::kRead, FileMode::kReadWrite}) {
    EXPECT_EQ(File::Open(path_, mode).error(),
              std::errc::no_such_file_or_directory);
  }
  EXPECT_EQ(File::Open(path_, FileMode::kCreateNew)->WriteAt(0, Bytes("ab")),
            2U);
  EXPECT_EQ(File::Open(path_, FileMode::kCreateNew).error(),
            std::errc::file_exists);
  EXPECT_EQ(File::Open(path_)->WriteAt(0, Bytes("x")).error(), kBad);
  EXPECT_EQ(File::Open(path_, FileMode::kCreate)->Size(), 2U);
  EXPECT_EQ(File::Open(path_, FileMode::kReplace)->Size(), 0U);
}

TEST_F(Files, RefuseWhatHasNoOffsets) {
  const std::ptrdiff_t descriptors = OpenDescriptors();
  EXPECT_EQ(File::Open("/").error(), std::errc::is_a_directory);
  EXPECT_EQ(File::Open(std::string("/dev/null\0x", 11)).error(),
            std::errc::invalid_argument);
  const int appending =
      open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND, 0600);
  EXPECT_EQ(File::Adopt(appending).error(), std::errc::invalid_argument);
  EXPECT_EQ(close(appending), 0);
  unlink(path_.c_str());
  ASSERT_EQ(mkfifo(path_.c_str(), 0600), 0);
  EXPECT_EQ(File::Open(path_).error(), std::errc::invalid_seek);
  EXPECT_EQ(OpenDescriptors(), descriptors);
}

TEST_F(Files, OnlyAReadFromMemoryRunsOnTheWorker) {
  File file = File::Open(path_, FileMode::kCreate).value();
  file.WriteAt(0, Bytes("abc"));
  std::byte buffer[3];
  const iovec piece = {buffer, sizeof buffer};
  if (preadv2(file.descriptor(), &piece, 1, 0, RWF_NOWAIT) < 0) {
    GTEST_SKIP() << "this file system cannot say what is in its cache";
  }
  File only_read = File::Open(path_).value();
  Scheduler pool({.threads = 1, .blocking_threads = 1});
  std::atomic<bool> release = false;
  const auto body = [&] {
    auto holder =
        Start(pool, [&] { RunBlocking([&] { HoldThreadUntil(release); }); });
    EXPECT_EQ(file.ReadAt(0, buffer, 0 * kShort), 3U);
    auto write = Start(pool, [&](std::stop_token stop) {
      return file.WriteAt(0, Bytes("xyz"), stop);
    });
    auto sync = Start(pool, [&] { return file.Sync(); });
    auto open = Start(pool, [&] { return File::Open(path_); });
    auto close = Start(pool, [&] { return only_read.Close(); });
    EXPECT_FALSE(write.done() || sync.done() || open.done() || close.done());
    write.RequestStop();
    release = true;
    EXPECT_EQ(write.Join().error(), std::errc::operation_canceled);
    EXPECT_TRUE(sync.Join());
    EXPECT_TRUE(close.Join());
    EXPECT_EQ(open.Join()->ReadAt(0, buffer), 3U);
    EXPECT_EQ(buffer[0], std::byte{'a'});
    holder.Join();
  };
  pool.Spawn(body).Join();
}

}  // namespace
}  // namespace weft::test
