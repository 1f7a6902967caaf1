#include "weft/boost_context.h"

#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/context/fiber.hpp>
#include <boost/coroutine2/coroutine.hpp>
#include <cstddef>
#include <memory>
#include <system_error>
#include <utility>

#include "gtest/gtest.h"
#include "weft/stack.h"

namespace weft {
namespace {

using BoostFiber = boost::context::fiber;

std::size_t LiveStacks() { return GetStackPoolStatistics().live_stacks; }

TEST(StackAllocator, ServesCoroutine2) {
  using Numbers = boost::coroutines2::coroutine<int>;
  {
    Numbers::pull_type numbers(StackAllocator(), [](Numbers::push_type& yield) {
      for (int i = 1;; ++i) yield(i);
    });
    EXPECT_EQ(numbers().get(), 2);
    EXPECT_EQ(LiveStacks(), 1U);
  }
  EXPECT_EQ(LiveStacks(), 0U);
}

TEST(StackAllocator, ServesSpawn) {
  boost::asio::io_context io;
  std::size_t live = 0;
  boost::asio::spawn(
      io, std::allocator_arg, StackAllocator(),
      [&](const boost::asio::yield_context& yield) {
        boost::asio::post(yield);
        live = LiveStacks();
      },
      boost::asio::detached);
  io.run();
  EXPECT_EQ(live, 1U);
  EXPECT_EQ(LiveStacks(), 0U);
}

TEST(StackAllocator, RefusesWhatItCannotGuard) {
  EXPECT_THROW(StackAllocator(Stack::kMaximumSize + 1).allocate(),
               std::system_error);
}

int Descend(int depth) {
  volatile int frame[64] = {depth};
  return depth < 0 ? 0 : Descend(depth + 1) + frame[0];
}

TEST(StackAllocatorDeathTest, ReportsAnOverflow) {
  const auto overflow = [](BoostFiber&& caller) {
    Descend(0);
    return std::move(caller);
  };
  EXPECT_DEATH(
      BoostFiber(std::allocator_arg, StackAllocator(64 << 10), overflow)
          .resume(),
      "stack overflow in .* stack size 65536 bytes");
}

}  // namespace
}  // namespace weft
