// A program and two libraries of hidden visibility agree on the running fiber.

#include <dlfcn.h>

#include <string_view>
#include <thread>

#include "gtest/gtest.h"
#include "weft/fiber.h"

namespace weft {
namespace {

struct Plugin {
  explicit Plugin(const char* path) : handle(dlopen(path, RTLD_NOW)) {}
  int Visit(std::string_view& name) const {
    return reinterpret_cast<int (*)(std::string_view*)>(dlsym(handle, "Visit"))(
        &name);
  }
  void* handle;
};

constexpr char kFirst[] = "runtime/fiber/libfirst_plugin.so";
constexpr char kSecond[] = "runtime/fiber/libsecond_plugin.so";

TEST(Plugins, ShareTheFiberAcrossThreadsAndCanBeUnloaded) {
  const Plugin first(kFirst);
  const Plugin second(kSecond);
  ASSERT_TRUE(first.handle && second.handle) << dlerror();
  std::string_view seen_by_first;
  std::string_view seen_by_second;
  Fiber fiber(
      [&] {
        EXPECT_EQ(first.Visit(seen_by_first), 1);
        EXPECT_EQ(second.Visit(seen_by_second), 1);
        EXPECT_EQ(first.Visit(seen_by_first), 2);
      },
      {.name = "traveller"});
  const auto resume = [&] {
    fiber.Resume();
    EXPECT_FALSE(this_fiber::Exists());
  };
  resume();
  for (int round = 0; round < 3; ++round) {
    std::thread(resume).join();
    resume();
  }
  EXPECT_TRUE(fiber.done());
  EXPECT_EQ(seen_by_first, "traveller");
  EXPECT_EQ(seen_by_second, "traveller");

  dlclose(first.handle);
  dlclose(second.handle);
  EXPECT_EQ(dlopen(kFirst, RTLD_NOW | RTLD_NOLOAD), nullptr);
  fiber.Reset([] { EXPECT_TRUE(this_fiber::Exists()); });
  fiber.Resume();
}

}  // namespace
}  // namespace weft
