// What the scheduler takes from its process: processors and the signal mask.

#include <gtest/gtest.h>
#include <pthread.h>
#include <sched.h>

#include <csignal>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>

#include "runtime/sched/processors_linux.h"
#include "runtime/sched/testing.h"
#include "weft/blocking.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

using internal::os::kNoQuota;

TEST(DefaultThreads, FollowAffinity) {
  std::jthread([] {
    cpu_set_t one = {};
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(Scheduler().threads(), 1U);
  }).join();
}

// A made-up /proc/self, and the file systems that it names.
class Cgroups : public testing::Test {
 protected:
  ~Cgroups() override { std::filesystem::remove_all(folder_); }

  void Write(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories((folder_ / name).parent_path());
    std::ofstream(folder_ / name, std::ios::app) << text << '\n';
  }
  void Mount(const std::string& root, const std::string& point,
             const std::string& kind) const {
    Write("mountinfo", "30 20 0:26 " + root + ' ' + (folder_ / point).string() +
                           " rw,nosuid shared:4 - " + kind);
  }
  std::size_t Quota() const { return internal::os::CgroupQuota(folder_); }

 private:
  const std::filesystem::path folder_ = testing::TempDir() + "cgroups";
};

TEST_F(Cgroups, VersionTwoTakesTheSmallestQuotaAboveTheProcess) {
  EXPECT_EQ(Quota(), kNoQuota);
  Write("cgroup", "0::/a/b:c/d");
  Mount("/", "with\\040space", "cgroup2 cgroup2 rw");
  Write("with space/a/b:c/d/cpu.max", "max 100000");
  Write("with space/other/cpu.max", "100000 100000");
  EXPECT_EQ(Quota(), kNoQuota);
  Write("with space/a/b:c/cpu.max", "800000 100000");
  EXPECT_EQ(Quota(), 8U);
  Write("with space/a/cpu.max", "250000 100000");
  EXPECT_EQ(Quota(), 3U);
  Write("with space/cpu.max", "1000 100000");
  EXPECT_EQ(Quota(), 1U);
}

TEST_F(Cgroups, VersionOneIsFoundBelowAContainersMount) {
  Write("cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/box/7/job\n0::/");
  Mount("/box/7", "cpu", "cgroup cgroup rw,cpu,cpuacct");
  Mount("/box/7", "cpuset", "cgroup cgroup rw,cpuset");
  Mount("/bo", "foreign", "cgroup cgroup rw,cpu,cpuacct");
  const auto limit = [&](const std::string& group, const char* quota) {
    Write(group + "/cpu.cfs_quota_us", quota);
    Write(group + "/cpu.cfs_period_us", "50000");
  };
  limit("cpuset", "50000");
  limit("foreign", "50000");
  limit("cpu", "-1");
  EXPECT_EQ(Quota(), kNoQuota);
  limit("cpu/job", "100000");
  EXPECT_EQ(Quota(), 2U);
}

void ChangeMask(int how, int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  pthread_sigmask(how, &set, nullptr);
}

void ExpectOnlyFirstBlocked() {
  sigset_t set;
  pthread_sigmask(SIG_SETMASK, nullptr, &set);
  EXPECT_TRUE(sigismember(&set, SIGUSR1));
  EXPECT_FALSE(sigismember(&set, SIGUSR2));
}

TEST(SignalMask, OfTheSchedulersCreatorIsThatOfEachBlockingCall) {
  ChangeMask(SIG_BLOCK, SIGUSR1);
  OnOneWorker([](Scheduler&) {
    const auto check_and_change = [] {
      ExpectOnlyFirstBlocked();
      ChangeMask(SIG_UNBLOCK, SIGUSR1);
      ChangeMask(SIG_BLOCK, SIGUSR2);
    };
    check_and_change();
    RunBlocking(check_and_change);
    RunBlocking(check_and_change);
  });
  ExpectOnlyFirstBlocked();
  ChangeMask(SIG_UNBLOCK, SIGUSR1);
}

}  // namespace
}  // namespace weft::test
