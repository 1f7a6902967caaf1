// Exceptions on fibers, and destruction by unwinding.

#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include "gtest/gtest.h"
#include "weft/fiber.h"
#include "weft/generator.h"

namespace weft {
namespace {

struct AtExit {
  ~AtExit() { action(); }
  std::function<void()> action;
};

std::string RethrownText() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  }
}

TEST(Exceptions, ResumeRethrowsThroughEveryLevel) {
  Fiber outer([] { Fiber([] { throw std::range_error("deep"); }).Resume(); });
  EXPECT_THROW(outer.Resume(), std::range_error);
  EXPECT_TRUE(outer.done());
  outer.Reset([] {});
  EXPECT_NO_THROW(outer.Resume());
}

TEST(Exceptions, GeneratorThrowsAtThePullAndThenEnds) {
  Generator<int> generator([](auto& yield) {
    yield(1);
    throw std::range_error("dry");
  });
  auto position = generator.begin();
  EXPECT_THROW(++position, std::range_error);
  EXPECT_TRUE(position == generator.end());
}

TEST(Exceptions, FailedCreationNamesFiberAndCause) {
  try {
    const Fiber fiber([] {}, {.stack_size = 0, .name = "a\nb"});
    ADD_FAILURE();
  } catch (const std::system_error& error) {
    EXPECT_EQ(error.code(), std::errc::invalid_argument);
    EXPECT_NE(std::string(error.what()).find(R"("a\x0ab")"), std::string::npos);
  }
}

TEST(Exceptions, HandlersOnTwoFibersEndInAnyOrder) {
  std::string log;
  auto handler = [&](const char* text) {
    return [&log, text] {
      try {
        throw std::runtime_error(text);
      } catch (...) {
        this_fiber::Suspend();
        log += RethrownText();
      }
    };
  };
  Fiber first(handler("1"));
  Fiber second(handler("2"));
  first.Resume();
  second.Resume();
  EXPECT_FALSE(std::current_exception());
  first.Resume();
  second.Resume();
  EXPECT_EQ(log, "12");
}

TEST(Exceptions, FiberStartedInAHandlerSeesNone) {
  try {
    throw std::runtime_error("outside");
  } catch (...) {
    Fiber([] { EXPECT_FALSE(std::current_exception()); }).Resume();
    EXPECT_EQ(RethrownText(), "outside");
  }
}

TEST(Unwinding, CountsOneUncaughtOnTheFiberAndLeavesTheDestroyersAlone) {
  int on_fiber = -1;
  int after = -1;
  Fiber fiber([&] {
    const AtExit probe{[&] { on_fiber = std::uncaught_exceptions(); }};
    this_fiber::Suspend();
  });
  fiber.Resume();
  try {
    const AtExit destroyer{[&] {
      fiber = {};
      after = std::uncaught_exceptions();
    }};
    throw 1;
  } catch (int) {
    EXPECT_EQ(std::uncaught_exceptions(), 0);
  }
  EXPECT_EQ(on_fiber, 1);
  EXPECT_EQ(after, 1);
}

TEST(Unwinding, IsThrownAgainWhenSwallowed) {
  int swallowed = 0;
  bool destroyed = false;
  Fiber fiber([&] {
    const AtExit probe{[&] { destroyed = true; }};
    for (int i = 0; i < 3; ++i) {
      try {
        this_fiber::Suspend();
      } catch (...) {
        ++swallowed;
      }
    }
    this_fiber::Suspend();
    ADD_FAILURE() << "went on after its destruction";
  });
  fiber.Resume();
  fiber = {};
  EXPECT_EQ(swallowed, 3);
  EXPECT_TRUE(destroyed);
}

TEST(Unwinding, LetsADestructorFinishThatWasParkedDuringAnException) {
  bool finished = false;
  Fiber fiber([&] {
    const AtExit parks{[&] {
      this_fiber::Suspend();
      finished = true;
    }};
    throw std::range_error("dropped with the fiber");
  });
  fiber.Resume();
  EXPECT_EQ(std::uncaught_exceptions(), 0);
  fiber = {};
  EXPECT_TRUE(finished);
}

TEST(Unwinding, PassesThroughGeneratorsInnermostFirst) {
  std::string log;
  Fiber fiber([&] {
    const AtExit outer{[&] { log += "outer"; }};
    Generator<int>([&](auto&) {
      const AtExit inner{[&] { log += "inner "; }};
      this_fiber::Suspend();
    }).Next();
    ADD_FAILURE() << "went on after its destruction";
  });
  fiber.Resume();
  fiber.Reset([] {});
  EXPECT_EQ(log, "inner outer");
}

TEST(SharedFpFiber, KeepsItsExceptionsApartFromItsResumers) {
  SharedFpFiber fiber([] {
    try {
      throw 1;
    } catch (int) {
      this_fiber::Suspend();
      throw;
    }
  });
  try {
    throw 0.5;
  } catch (double) {
    fiber.Resume();
    EXPECT_THROW(throw, double);
  }
  EXPECT_EQ(fiber.state(), FiberState::kSuspended);
  EXPECT_THROW(fiber.Resume(), int);
}

}  // namespace
}  // namespace weft
