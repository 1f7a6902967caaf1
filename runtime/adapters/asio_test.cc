#include "weft/asio.h"

#include <asio/executor_work_guard.hpp>
#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/write.hpp>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <system_error>
#include <thread>

#include "gtest/gtest.h"
#include "weft/fiber.h"
#include "weft/scheduler.h"

namespace weft {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)
using Socket = asio::local::stream_protocol::socket;

enum class Caller { kTask, kFiber, kSharedFpFiber, kThread };

// Two threads run the context, so that a missing strand is a data race.
class Asio : public testing::TestWithParam<Caller> {
 protected:
  Asio() { asio::local::connect_pair(near_, far_); }

  void Run(const std::function<void()>& body) {
    auto work = asio::make_work_guard(io_);
    const auto whole = [&] {
      body();
      work.reset();
    };
    Fiber fiber(whole);
    SharedFpFiber sharing(whole);
    const std::jthread one([&] { io_.run(); });
    const std::jthread two([&] { io_.run(); });
    switch (GetParam()) {
      case Caller::kTask:
        return Scheduler({.threads = 1}).Spawn(whole).Join();
      case Caller::kFiber:
        return fiber.Resume();
      case Caller::kSharedFpFiber:
        return sharing.Resume();
      case Caller::kThread:
        return whole();
    }
  }

  asio::io_context io_;
  Socket near_{io_}, far_{io_};
  std::string text_ = "......";
};

INSTANTIATE_TEST_SUITE_P(Callers, Asio,
                         testing::Values(Caller::kTask, Caller::kFiber,
                                         Caller::kSharedFpFiber,
                                         Caller::kThread));

TEST_P(Asio, GivesValuesAndErrors) {
  Run([&] {
    for (int i = 0; i < 1000; ++i) asio::post(io_, kUseFiber);
    asio::write(far_, asio::buffer("abcdefgh", 8));
    far_.close();
    EXPECT_EQ(asio::async_read(near_, asio::buffer(text_), kUseFiber), 6U);
    std::error_code error;
    EXPECT_EQ(asio::async_read(near_, asio::buffer(text_), kUseFiber[error]),
              2U);
    EXPECT_EQ(error, asio::error::eof);
    EXPECT_EQ(text_, "ghcdef");
    EXPECT_THROW(asio::async_read(far_, asio::buffer(text_), kUseFiber),
                 std::system_error);
    asio::post(io_, kUseFiber[error]);
    EXPECT_FALSE(error);
  });
}

TEST_P(Asio, CarriesMoveOnlyValuesAndExceptions) {
  Run([&] {
    using Pair = void(std::exception_ptr, std::unique_ptr<int>, int);
    const auto at_once = [](auto handler, std::exception_ptr failure) {
      handler(std::move(failure), std::make_unique<int>(1), 2);
    };
    const auto [one, two] =
        asio::async_initiate<Pair>(at_once, kUseFiber, nullptr);
    EXPECT_EQ(*one + two, 3);
    EXPECT_THROW(asio::async_initiate<Pair>(at_once, kUseFiber,
                                            std::make_exception_ptr(4)),
                 int);
  });
}

struct Refusal {
  void operator()(auto) const { throw std::length_error("refused"); }
  asio::any_io_executor get_executor() const { return executor; }  // NOLINT
  asio::any_io_executor executor;
};

TEST_P(Asio, AnOperationThatCannotStartThrowsToItsCaller) {
  Run([&] {
    const Refusal refusal = {io_.get_executor()};
    EXPECT_THROW(asio::async_initiate<void()>(refusal, kUseFiber),
                 std::length_error);
    EXPECT_THROW(asio::async_initiate<void()>(refusal, kUseFiber.Within(1h)),
                 std::length_error);
  });
}

TEST_P(Asio, ALimitCancelsAndKeepsWhatWasRead) {
  Run([&] {
    std::error_code error;
    const auto read = [&](const WaitLimit& limit) {
      return asio::async_read(near_, asio::buffer(text_),
                              kUseFiber.Within(limit)[error]);
    };
    asio::write(far_, asio::buffer("ab", 2));
    EXPECT_EQ(read(1ms), 2U);
    EXPECT_EQ(error, asio::error::timed_out);

    std::stop_source stop;
    const std::jthread stopper([&] { stop.request_stop(); });
    EXPECT_EQ(read({1h, stop.get_token()}), 0U);
    EXPECT_EQ(error, asio::error::operation_aborted);

    for (const WaitLimit& limit : {WaitLimit(1h), WaitLimit(0s)}) {
      asio::write(far_, asio::buffer("abcdef", 6));
      EXPECT_EQ(read(limit), 6U);
      EXPECT_FALSE(error);
    }
  });
}

// Begins its read in a second step, and never asks whether it was cancelled.
struct ReadLater {
  void operator()(auto handler) const {
    const auto executor = asio::get_associated_executor(handler);
    asio::post(executor, [*this, handler = std::move(handler)]() mutable {
      socket->async_read_some(buffer, std::move(handler));
    });
  }
  auto get_executor() const { return socket->get_executor(); }  // NOLINT
  Socket* socket;
  asio::mutable_buffer buffer;
};

TEST_P(Asio, ALimitReachesAnOperationThatIsBetweenTwoSteps) {
  Run([&] {
    std::error_code error;
    asio::async_initiate<void(std::error_code, std::size_t)>(
        ReadLater{&near_, asio::buffer(text_)}, kUseFiber[error].Within(0s));
    EXPECT_EQ(error, asio::error::timed_out);
  });
}

TEST_P(Asio, NoByteIsLostWhenLimitsRaceWithData) {
  constexpr std::size_t kBytes = 2000;
  Run([&] {
    const std::jthread writer([&] {
      for (std::size_t i = 0; i < kBytes; ++i) {
        asio::write(far_, asio::buffer("x", 1));
        std::this_thread::sleep_for(std::chrono::microseconds(i % 3));
      }
      far_.close();
    });
    std::size_t total = 0;
    std::error_code error;
    for (int round = 0; error != asio::error::eof; ++round) {
      std::stop_source stop;
      asio::post(io_, [stop]() mutable { stop.request_stop(); });
      const WaitLimit limit(std::chrono::microseconds(round % 50),
                            round % 2 ? stop.get_token() : std::stop_token());
      total += asio::async_read(near_, asio::buffer(text_),
                                kUseFiber[error].Within(limit));
    }
    EXPECT_EQ(total, kBytes);
  });
}

TEST(AsioTask, StartsItsOperationOnTheExecutorAndFreesItsWorker) {
  asio::io_context io;
  struct Initiation {
    void operator()(
        internal::AsioHandler<internal::AsioResult<bool>> handler) const {
      handler(executor.running_in_this_thread());
    }
    auto get_executor() const { return executor; }  // NOLINT
    asio::io_context::executor_type executor;
  };
  Scheduler pool({.threads = 1});
  Task<bool> waiting = pool.Spawn([&] {
    pool.Spawn([&] { io.run(); });
    return asio::async_initiate<void(bool)>(Initiation{io.get_executor()},
                                            kUseFiber);
  });
  EXPECT_TRUE(waiting.Join());
}

TEST(AsioTask, IsAbortedWhenTheContextIsDestroyed) {
  std::optional<asio::io_context> io(std::in_place);
  Scheduler pool({.threads = 1});
  Task<std::error_code> waiting = pool.Spawn([&] {
    // On the only worker, it runs once this task waits.
    pool.Spawn([&] { io.reset(); });
    std::error_code error;
    asio::post(*io, kUseFiber.Within(1h)[error]);
    return error;
  });
  EXPECT_EQ(waiting.Join(), asio::error::operation_aborted);
}

TEST(AsioFiber, AnExceptionLeavesThroughRun) {
  asio::io_context io;
  Fiber fiber([&] {
    asio::post(io, kUseFiber);
    throw std::length_error("body");
  });
  fiber.Resume();
  EXPECT_THROW(io.run(), std::length_error);
}

TEST(AsioFiber, DestructionCancelsTheOperation) {
  for (const bool limited : {false, true}) {
    asio::io_context io;
    Socket near(io), far(io);
    asio::local::connect_pair(near, far);
    char byte = '.';
    Fiber fiber([&] {
      const auto buffer = asio::buffer(&byte, 1);
      limited ? asio::async_read(near, buffer, kUseFiber.Within(1h))
              : asio::async_read(near, buffer, kUseFiber);
      ADD_FAILURE();
    });
    fiber.Resume();
    io.poll();
    fiber = {};
    asio::write(far, asio::buffer("x", 1));
    io.run();
    EXPECT_EQ(byte, '.');
  }
}

TEST(AsioFiber, IsUnwoundWithItsContext) {
  std::optional<asio::io_context> io(std::in_place);
  Fiber fiber([&] {
    asio::steady_timer(*io, 1h).async_wait(kUseFiber.Within(2h));
    ADD_FAILURE();
  });
  fiber.Resume();
  io->poll();
  io.reset();
  EXPECT_TRUE(fiber.done());
}

TEST(AsioFiberDeathTest, OnlyAsioMayResumeIt) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  asio::io_context io;
  Fiber fiber([&] { asio::post(io, kUseFiber); }, {.name = "reader"});
  fiber.Resume();
  EXPECT_DEATH(fiber.Resume(), "\"reader\" was resumed while it waits for an");
}

}  // namespace
}  // namespace weft
