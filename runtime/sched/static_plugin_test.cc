// The program and a plugin each have a copy of Weft.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "runtime/sched/testing.h"
#include "runtime/sched/testing_io.h"
#include "weft/channel.h"
#include "weft/scheduler.h"

namespace weft::test {
namespace {

void Call(const char* name, void* argument) {
  void* plugin = dlopen("runtime/sched/libstatic_plugin.so", RTLD_NOW);
  ASSERT_TRUE(plugin) << dlerror();
  reinterpret_cast<void (*)(void*)>(dlsym(plugin, name))(argument);
}

void ExpectRefusal(const char* name, void* argument = nullptr) {
  const auto call = [&](Scheduler&) {
    alarm(kPatience.count());
    Call(name, argument);
  };
  EXPECT_DEATH(OnOneWorker(call), "two copies of Weft") << name;
}

TEST(StaticPluginDeathTest, ATaskMayNotWaitThroughTheOtherCopy) {
  Channel<int> channel;
  Pair pair;
  ExpectRefusal("PluginReceive", &channel);
  ExpectRefusal("PluginSend", &channel);
  ExpectRefusal("PluginWaitReadable", &pair.ends[0]);
  ExpectRefusal("PluginSleep");
  ExpectRefusal("PluginReschedule");
  ExpectRefusal("PluginRunBlocking");
}

TEST(StaticPlugin, TheOtherCopyMayWakeATaskAndBlockAThread) {
  Channel<int> channel;
  OnOneWorker([&](Scheduler& pool) {
    auto receiver = Start(pool, [&] { return channel.Receive(); });
    Call("PluginSend", &channel);
    EXPECT_EQ(receiver.Join(), 1);
  });
  Scheduler pool({.threads = 1});
  Task<bool> sender = pool.Spawn([&] { return channel.Send(1); });
  Call("PluginReceive", &channel);
  EXPECT_TRUE(sender.Join());
}

}  // namespace
}  // namespace weft::test
