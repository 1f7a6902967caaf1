// Fibers that change threads. Also built with link-time optimization, under
// which a compiler would keep any thread-local address that it can see.

#include <atomic>
#include <exception>
#include <thread>

#include "gtest/gtest.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"

namespace weft {
namespace {

// Resumes `fiber` on a thread that is alive together with the caller's, from
// inside a fiber of that thread's own.
void ResumeElsewhere(Fiber& fiber) {
  std::thread([&] {
    Fiber(
        [&] {
          fiber.Resume();
          EXPECT_EQ(this_fiber::Name(), "host");
        },
        {.name = "host"})
        .Resume();
    EXPECT_FALSE(this_fiber::Exists());
  }).join();
}

TEST(Migration, FiberFindsItsResumerAndLocalsOnEachThread) {
  const FiberLocal<int> steps;
  Fiber fiber(
      [&] {
        for (int step = 0; step < 4; ++step) {
          EXPECT_EQ((*steps)++, step);
          EXPECT_EQ(this_fiber::Name(), "nomad");
          // A stack taken from, and given to, the cache of this very thread.
          Fiber([] {}).Resume();
          this_fiber::Suspend();
        }
      },
      {.name = "nomad"});
  for (int round = 0; round < 2; ++round) {
    fiber.Resume();
    ResumeElsewhere(fiber);
  }
  fiber.Resume();
  EXPECT_TRUE(fiber.done());
  EXPECT_FALSE(this_fiber::Exists());
}

TEST(Migration, FiberEndsOnTheThreadWhereALocalsDestructorTookIt) {
  struct Parks {
    ~Parks() { this_fiber::Suspend(); }
  };
  const FiberLocal<Parks> parks;
  Fiber fiber([&] { *parks; });
  fiber.Resume();
  ResumeElsewhere(fiber);
  EXPECT_TRUE(fiber.done());
  EXPECT_FALSE(this_fiber::Exists());
}

TEST(Migration, StackIsReusedOnAnotherThread) {
  Fiber fiber([] {}, {.name = "reused"});
  fiber.Resume();
  fiber.Reset([] { EXPECT_EQ(this_fiber::Name(), "reused"); });
  ResumeElsewhere(fiber);
  EXPECT_TRUE(fiber.done());
}

TEST(Migration, AThreadsLocalsEndWithIt) {
  static std::atomic<int> alive = 0;
  struct Counted {
    Counted() { ++alive; }
    ~Counted() { --alive; }
  };
  static const FiberLocal<Counted> local;
  struct UsesItLate {
    ~UsesItLate() { *local; }
  };
  std::thread([] {
    static thread_local const UsesItLate late;
    *local;
    EXPECT_EQ(alive, 1);
  }).join();
  EXPECT_EQ(alive, 0);
}

#ifdef __cpp_exceptions
TEST(Migration, ACaughtExceptionGoesAlong) {
  Fiber fiber([] {
    try {
      throw 7;
    } catch (int) {
      this_fiber::Suspend();
      EXPECT_THROW(throw, int);
    }
  });
  fiber.Resume();
  ResumeElsewhere(fiber);
  EXPECT_FALSE(std::current_exception());
}
#endif

}  // namespace
}  // namespace weft
