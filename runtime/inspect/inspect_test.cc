#include "weft/inspect.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>

#include "gtest/gtest.h"
#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/generator.h"
#include "weft/stack.h"

namespace weft {
namespace {

FiberInfo InfoOf(std::string_view name) {
  FiberInfo found = {};
  ForEachFiber([&](const FiberInfo& info) {
    if (info.name == name) found = info;
  });
  return found;
}

// A value that stands nowhere in memory until a fiber computes it.
volatile std::uintptr_t mask = 0x5a5a'0000;
volatile std::uintptr_t sum;

// Keeps several such values in registers across `wait`.
template <typename Wait>
void HoldAcross(Wait wait) {
  const std::uintptr_t a = mask + 1;
  const std::uintptr_t b = mask + 2;
  const std::uintptr_t c = mask + 3;
  asm volatile("" : : "r"(a), "r"(b), "r"(c));
  std::uintptr_t held[] = {a, b, c};
  asm volatile("" : "+r"(held[0]), "+r"(held[1]), "+r"(held[2]));
  wait();
  sum = held[0] * mask + held[1] * mask + held[2] * mask;
}

// Like a collector, it reads the redzones between locals too.
__attribute__((no_sanitize("address"))) bool RootsHoldAll(
    std::string_view name) {
  const auto roots = InfoOf(name).roots;
  unsigned found = 0;
  for (std::size_t at = 0; at < roots.size(); at += sizeof(std::uintptr_t)) {
    std::uintptr_t word;
    std::memcpy(&word, &roots[at], sizeof word);
    if (word - mask - 1 < 3) found |= 1u << (word - mask - 1);
  }
  return found == 7;
}

class Roots : public testing::Test {
  // Pooled stacks still hold the values of earlier tests.
  void SetUp() override { mask = mask + 16; }
};

TEST(ForEachFiber, ListsLiveFibersWithTheirStates) {
  const Fiber fresh([] {}, {.name = "fresh"});
  Fiber parked([] { this_fiber::Suspend(); }, {.name = "parked"});
  Fiber done([] {}, {.name = "done"});
  parked.Resume();
  done.Resume();
  Fiber([] {}, {.name = "destroyed"}).Resume();
  std::map<std::string, FiberState> states;
  Fiber(
      [&] {
        ForEachFiber([&](const FiberInfo& info) {
          states.emplace(info.name, info.state);
          EXPECT_EQ(info.thread_stack_pointer != nullptr, info.name == "self");
        });
      },
      {.name = "self"})
      .Resume();
  EXPECT_EQ(states, (std::map<std::string, FiberState>{
                        {"done", FiberState::kDone},
                        {"fresh", FiberState::kFresh},
                        {"parked", FiberState::kSuspended},
                        {"self", FiberState::kRunning}}));
  EXPECT_EQ(InfoOf("parked").stack.data(), parked.stack().data());
  EXPECT_TRUE(InfoOf("done").roots.empty());
}

TEST_F(Roots, HoldTheRegistersOfASuspendedFiberAndLittleElse) {
  Fiber fiber([] { HoldAcross([] { this_fiber::Suspend(); }); }, {.name = "a"});
  fiber.Resume();
  EXPECT_TRUE(RootsHoldAll("a"));
  EXPECT_LT(InfoOf("a").roots.size(), fiber.stack().size() / 4);
}

TEST_F(Roots, HoldThoseOfTheCaller) {
  Fiber([] { HoldAcross([] { EXPECT_TRUE(RootsHoldAll("a")); }); },
        {.name = "a"})
      .Resume();
}

TEST_F(Roots, HoldThoseOfAResumerThatWaits) {
  Fiber inner([] {
    EXPECT_TRUE(RootsHoldAll("outer"));
    EXPECT_LT(InfoOf("outer").roots.size(), InfoOf("outer").stack.size() / 4);
  });
  Fiber([&] { HoldAcross([&] { inner.Resume(); }); }, {.name = "outer"})
      .Resume();
}

TEST_F(Roots, HoldThoseOfEachFiberInASuspendedNest) {
  Generator<int> inner([](auto&) { HoldAcross([] { this_fiber::Suspend(); }); },
                       {.name = "inner"});
  Fiber outer([&] { HoldAcross([&] { inner.Next(); }); }, {.name = "outer"});
  outer.Resume();
  for (const char* name : {"inner", "outer"}) {
    EXPECT_TRUE(RootsHoldAll(name)) << name;
    EXPECT_EQ(InfoOf(name).state, FiberState::kSuspended) << name;
    EXPECT_LT(InfoOf(name).roots.size(), InfoOf(name).stack.size() / 4);
  }
  outer.Resume();
}

TEST_F(Roots, AreTheWholeStackOfAFiberThatStoppedOnAnother) {
  Stack other(128 << 10);
  Fiber fiber([&] { CallOnStack(other, [] { this_fiber::Suspend(); }); },
              {.name = "away"});
  fiber.Resume();
  EXPECT_EQ(InfoOf("away").roots.size(), fiber.stack().size());
  fiber.Resume();
}

// Last, since any stack near this one's array is then scanned whole.
TEST_F(Roots, ReachBelowALocalArrayThatServesAsAStack) {
  Fiber fiber(
      [] {
        std::byte memory[64 << 10];
        Stack inside(memory, sizeof memory);
        void (*volatile deeper)(Stack&) = [](Stack& stack) {
          HoldAcross(
              [&] { CallOnStack(stack, [] { this_fiber::Suspend(); }); });
        };
        deeper(inside);
      },
      {.name = "around"});
  fiber.Resume();
  EXPECT_TRUE(RootsHoldAll("around"));
  fiber.Resume();
}

TEST_F(Roots, StayShortOnceCallersStacksAreGone) {
  Fiber fiber(
      [] {
        std::byte memory[1024];
        static_cast<void>(Stack(memory, sizeof memory));
        this_fiber::Suspend();
      },
      {.name = "former host"});
  fiber.Resume();
  const FiberInfo info = InfoOf("former host");
  EXPECT_LT(info.roots.size(), info.stack.size() / 2);
  fiber.Resume();
}

}  // namespace
}  // namespace weft
