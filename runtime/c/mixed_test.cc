// The C interface with C++ code above and below it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>

#include "gtest/gtest.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/inspect.h"
#include "weft/weft.h"

namespace weft {
namespace {

weft_fiber* Create(weft_function function, void* argument = nullptr) {
  weft_fiber* fiber = nullptr;
  EXPECT_EQ(weft_fiber_create(function, argument, nullptr, &fiber), WEFT_OK);
  return fiber;
}

TEST(Mixed, EitherSuspendWorksInAFiberFromC) {
  weft_fiber* fiber = Create([](void*) {
    this_fiber::Suspend();
    EXPECT_EQ(weft_fiber_suspend(), WEFT_OK);
  });
  for (int i = 0; i < 3; ++i) EXPECT_EQ(weft_fiber_resume(fiber), WEFT_OK);
  EXPECT_EQ(weft_fiber_get_state(fiber), WEFT_FIBER_DONE);
  weft_fiber_destroy(fiber);
}

TEST(Mixed, ASuspendFromCxxNeitherPassesNorTakesAValue) {
  weft_fiber* fiber = Create([](void*) {
    void* received = nullptr;
    weft_fiber_suspend_with(nullptr, &received);
    received = nullptr;
    this_fiber::Suspend();
    EXPECT_EQ(received, nullptr);
  });
  void* received = fiber;
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(weft_fiber_resume_with(fiber, fiber, &received), WEFT_OK);
    EXPECT_EQ(received, nullptr);
  }
  weft_fiber_destroy(fiber);
}

TEST(Mixed, CCannotSuspendAFiberThatMayBeUnwound) {
  Fiber([] {
    EXPECT_EQ(weft_fiber_suspend(), WEFT_ERROR_NOT_IN_FIBER);
    EXPECT_EQ(weft_fiber_exit(nullptr), WEFT_ERROR_NOT_IN_FIBER);
  }).Resume();
}

TEST(Mixed, DestroyingASuspendedFiberDestroysItsLocals) {
  static FiberLocal<std::shared_ptr<int>> local;
  auto token = std::make_shared<int>();
  weft_fiber* fiber = Create(
      [](void* argument) {
        *local = *static_cast<std::shared_ptr<int>*>(argument);
        weft_fiber_suspend();
        ADD_FAILURE() << "a destroyed fiber went on";
      },
      &token);
  weft_fiber_resume(fiber);
  EXPECT_EQ(token.use_count(), 2);
  weft_fiber_destroy(fiber);
  EXPECT_EQ(token.use_count(), 1);
}

TEST(Mixed, RootsHoldTheRegistersThatTheOutOfLineSwitchSaved) {
  static volatile std::uintptr_t secret = 0x1357'9bdf;
  weft_fiber* fiber = Create([](void*) {
    std::uintptr_t held = ~secret;
    asm volatile("" : "+r"(held));
    weft_fiber_suspend();
    asm volatile("" : "+r"(held));
    secret = held;
  });
  weft_fiber_resume(fiber);
  std::ptrdiff_t found = 0;
  ForEachFiber([&](const FiberInfo& info) {
    const auto* words =
        reinterpret_cast<const std::uintptr_t*>(info.roots.data());
    found +=
        std::count(words, words + info.roots.size() / sizeof *words, ~secret);
  });
  EXPECT_GT(found, 0);
  weft_fiber_destroy(fiber);
}

#ifdef __cpp_exceptions
TEST(Mixed, AnExceptionBecomesAStatus) {
  const weft_function thrower = [](void*) { throw 1; };
  weft_fiber* fiber = Create(thrower);
  EXPECT_EQ(weft_fiber_resume(fiber), WEFT_ERROR_EXCEPTION);
  weft_fiber_destroy(fiber);

  weft_stack* stack = nullptr;
  ASSERT_EQ(weft_stack_create(128 << 10, &stack), WEFT_OK);
  EXPECT_EQ(weft_call_on_stack(stack, thrower, nullptr), WEFT_ERROR_EXCEPTION);
  weft_stack_destroy(stack);

  for (const std::size_t size : {std::size_t{0}, weft_stack_remaining() + 1}) {
    EXPECT_EQ(weft_ensure_stack(size, thrower, nullptr), WEFT_ERROR_EXCEPTION);
  }
}

TEST(Mixed, AFiberIsUnwoundThroughEnsureStack) {
  static const weft_function suspend = [](void*) { this_fiber::Suspend(); };
  for (const std::size_t size : {0, 1 << 20}) {
    Fiber([&] {
      weft_ensure_stack(size, suspend, nullptr);
      ADD_FAILURE() << "a destroyed fiber went on";
    }).Resume();
  }
}

TEST(Mixed, ExceptionStateStaysWithTheResumer) {
  weft_fiber* fiber =
      Create([](void*) { EXPECT_FALSE(std::current_exception()); });
  try {
    throw 1;
  } catch (int) {
    EXPECT_EQ(weft_fiber_resume(fiber), WEFT_OK);
    EXPECT_TRUE(std::current_exception());
  }
  weft_fiber_destroy(fiber);
}
#endif

}  // namespace
}  // namespace weft
