// The program and a plugin each have a copy of Weft.

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>

#include <cstdlib>
#include <thread>

#include "gtest/gtest.h"
#include "weft/fiber.h"
#include "weft/generator.h"
#include "weft/stack.h"

namespace weft {
namespace {

constexpr char kTwoCopies[] = "two copies of Weft";

// Loads the plugin for one call.
int Call(const char* name, void* argument = nullptr) {
  void* plugin = dlopen("runtime/fiber/libstatic_plugin.so", RTLD_NOW);
  if (!plugin) return ADD_FAILURE() << dlerror(), 0;
  const int result =
      reinterpret_cast<int (*)(void*)>(dlsym(plugin, name))(argument);
  dlclose(plugin);
  return result;
}

TEST(StaticPluginDeathTest, TheHostsFaultHandlerOutlivesIt) {
  const auto fault = [] {
    static void* page =
        mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct sigaction action = {};
    action.sa_flags = SA_SIGINFO;
    action.sa_sigaction = [](int, siginfo_t* info, void*) {
      std::_Exit(info->si_addr == page ? 0 : 1);
    };
    sigaction(SIGSEGV, &action, nullptr);
    Call("PluginRun");
    *static_cast<volatile char*>(page) = 1;
  };
  EXPECT_EXIT(fault(), testing::ExitedWithCode(0), "");
}

TEST(StaticPluginDeathTest, CallsThatNeedTheOtherCopysFiberStop) {
  for (const char* name : {"PluginSuspend", "PluginReadLocal"}) {
    EXPECT_DEATH(Fiber([&] { Call(name); }).Resume(), kTwoCopies) << name;
  }
  Generator<int> generator([](auto& yield) { Call("PluginYield", &yield); });
  EXPECT_DEATH(generator.Next(), kTwoCopies);
}

TEST(StaticPluginDeathTest, ObjectsOfTheOtherCopyStop) {
  Fiber ends([] {});
  EXPECT_DEATH(Call("PluginResume", &ends), kTwoCopies);
  Fiber suspends([] { this_fiber::Suspend(); });
  EXPECT_DEATH(Call("PluginResume", &suspends), kTwoCopies);
  EXPECT_DEATH(Fiber([&] { Call("PluginResume", &suspends); }).Resume(),
               kTwoCopies);
  Stack stack(1);
  EXPECT_DEATH(Call("PluginDestroy", &stack), kTwoCopies);
}

TEST(StaticPlugin, RunsItsOwnFibersOnAnyThreadAndInsideTheHosts) {
  EXPECT_EQ(Call("PluginRun"), 2);
  Fiber([] { EXPECT_EQ(Call("PluginRun"), 2); }).Resume();
  // The thread ends after the plugin has been closed.
  std::thread([] { EXPECT_EQ(Call("PluginRun"), 2); }).join();
}

}  // namespace
}  // namespace weft
