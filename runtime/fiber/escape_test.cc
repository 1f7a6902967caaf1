// Leaving a fiber other than by suspending or ending it is noticed, and running
// on another stack inside one is not mistaken for that.

#include <signal.h>

#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string_view>
#include <utility>

#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/generator.h"
#include "weft/sce_fiber.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft {
namespace {

constexpr char kEscaped[] = "\"script\" was left by longjmp or by a Context";

std::jmp_buf target;
[[noreturn]] void Jump(void* = nullptr) { std::longjmp(target, 1); }

void JumpOutThen(const std::function<void(Fiber&)>& next) {
  Fiber fiber([] { Jump(); }, {.name = "script"});
  if (setjmp(target) == 0) fiber.Resume();
  next(fiber);
  std::_Exit(0);
}

void Suspend(Fiber&) { this_fiber::Suspend(); }

TEST(EscapeDeathTest, EveryUseOfTheRunningFiberAfterALongjmp) {
  static const FiberLocal<int> local;
  EXPECT_DEATH(JumpOutThen(Suspend), kEscaped);
  EXPECT_DEATH(JumpOutThen([](Fiber&) { this_fiber::Exists(); }), kEscaped);
  EXPECT_DEATH(JumpOutThen([](Fiber&) { ++*local; }), kEscaped);
  EXPECT_DEATH(JumpOutThen([](Fiber& fiber) { fiber.Resume(); }), kEscaped);
  EXPECT_DEATH(JumpOutThen([](Fiber& fiber) { fiber = {}; }), kEscaped);
}

TEST(EscapeDeathTest, AGeneratorLooksPastItselfAfterALongjmp) {
  const auto pull = [](Fiber&) {
    Generator<int>([](auto&) { this_fiber::Suspend(); }).Next();
  };
  EXPECT_DEATH(JumpOutThen(pull), kEscaped);
}

TEST(EscapeDeathTest, LongjmpToAFiberOrAContext) {
  EXPECT_DEATH(Fiber([] { JumpOutThen(Suspend); }).Resume(), kEscaped);
  Stack stack(Stack::kDefaultSize);
  EXPECT_DEATH(CallOnStack(stack, [] { JumpOutThen(Suspend); }), kEscaped);
}

TEST(EscapeDeathTest, TheOuterFiberEndsOrYieldsAfterALongjmp) {
  Fiber inner([] { Jump(); }, {.name = "script"});
  const auto escape = [&] {
    if (setjmp(target) == 0) inner.Resume();
  };
  EXPECT_DEATH(Fiber(escape).Resume(), kEscaped);
  Generator<int> generator([&](auto& yield) { escape(), yield(1); });
  EXPECT_DEATH(generator.Next(), kEscaped);
}

TEST(EscapeDeathTest, LongjmpOutOfAFiberOfC) {
  const auto escape_then = [](auto next) {
    static weft_fiber* fiber;
    weft_fiber_options options = {};
    options.name = "script";
    weft_fiber_create(Jump, nullptr, &options, &fiber);
    if (setjmp(target) == 0) weft_fiber_resume(fiber);
    next(fiber);
    std::_Exit(0);
  };
  EXPECT_DEATH(escape_then([](auto*) { weft_fiber_suspend(); }), kEscaped);
  EXPECT_DEATH(escape_then([](auto*) { weft_fiber_current(); }), kEscaped);
  EXPECT_DEATH(escape_then(weft_fiber_resume), kEscaped);
  EXPECT_DEATH(escape_then(weft_fiber_destroy), kEscaped);
}

TEST(EscapeDeathTest, ContextSwitchToTheThread) {
  Stack stack(Stack::kDefaultSize);
  Context context(stack, [](Transfer thread) {
    Fiber([&] { std::move(thread.context).Switch(); }, {.name = "script"})
        .Resume();
    return Context();
  });
  EXPECT_DEATH((std::move(context).Switch(), this_fiber::Suspend()), kEscaped);
}

TEST(EscapeDeathTest, ContextSwitchBetweenTwoFibers) {
  Stack stack(Stack::kDefaultSize);
  Fiber first([&] {
    Context(stack, [](Transfer from) {
      Fiber([&] { std::move(from.context).Switch(); }, {.name = "script"})
          .Resume();
      return Context();
    }).Switch();
    this_fiber::Suspend();
  });
  EXPECT_DEATH(first.Resume(), kEscaped);
}

TEST(EscapeDeathTest, SuspendingAFiberFromInsideItsGuestFiber) {
  alignas(16) static std::byte memory[128 << 10];
  const auto run_guest = [](void* context, std::size_t size) {
    static SceFiber guest;
    _sceFiberInitializeImpl(
        &guest, "guest",
        [](std::uint64_t, std::uint64_t) { this_fiber::Suspend(); }, 0, context,
        size, nullptr, 0);
    Fiber([] { sceFiberRun(&guest, 0, nullptr); }, {.name = "host"}).Resume();
  };
  constexpr char kMessage[] = "\"host\" was suspended from inside a guest";
  EXPECT_DEATH(run_guest(memory, sizeof memory), kMessage);
  EXPECT_DEATH(run_guest(nullptr, 0), kMessage);
}

TEST(Escape, AFiberMaySuspendOnOtherStacks) {
  std::byte memory[128 << 10];
  Stack on_resumers_stack(memory);
  Stack pooled(Stack::kDefaultSize);
  for (Stack* stack : {&on_resumers_stack, &pooled}) {
    int steps = 0;
    Fiber fiber([&] {
      CallOnStack(*stack, [&] {
        steps += this_fiber::Exists();
        this_fiber::Suspend();
        ++steps;
      });
    });
    fiber.Resume();
    EXPECT_EQ(steps, 1);
    fiber.Resume();
    EXPECT_EQ(steps, 2);
  }
}

TEST(Escape, AHandlerOnASignalStackInTheResumersFrameSeesTheFiber) {
  char memory[128 << 10];
  stack_t ours = {};
  ours.ss_sp = memory;
  ours.ss_size = sizeof memory;
  stack_t earlier;
  ASSERT_EQ(sigaltstack(&ours, &earlier), 0);
  static std::string_view seen;
  struct sigaction action = {};
  action.sa_handler = [](int) { seen = this_fiber::Name(); };
  action.sa_flags = SA_ONSTACK;
  sigaction(SIGUSR1, &action, nullptr);
  Fiber fiber([] { raise(SIGUSR1); }, {.name = "profiled"});
  fiber.Resume();
  EXPECT_EQ(seen, "profiled");
  sigaltstack(&earlier, nullptr);
}

}  // namespace
}  // namespace weft
