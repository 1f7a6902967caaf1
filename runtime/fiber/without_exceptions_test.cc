// Compiled with -fno-exceptions, whether or not the library is.

#include <memory>

#include "gtest/gtest.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/generator.h"

namespace weft {
namespace {

TEST(WithoutExceptions, DestructionDropsFramesButNotBodyOrLocals) {
  FiberLocal<std::shared_ptr<int>> local;
  auto token = std::make_shared<int>();
  Fiber fiber([token, &local] {
    *local = token;
    this_fiber::Suspend();
    ADD_FAILURE() << "went on after its destruction";
  });
  fiber.Resume();
  EXPECT_EQ(token.use_count(), 3);
  fiber = {};
  EXPECT_EQ(token.use_count(), 1);
}

TEST(WithoutExceptions, DestructionEndsAGeneratorThatSuspendedTheFiber) {
  Generator<int> generator([](auto&) { this_fiber::Suspend(); });
  Fiber fiber([&] {
    generator.Next();
    ADD_FAILURE() << "went on after its destruction";
  });
  fiber.Resume();
  fiber = {};
  EXPECT_TRUE(generator.done());
}

}  // namespace
}  // namespace weft
