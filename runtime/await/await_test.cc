#include "weft/await.h"

#include <gtest/gtest.h>

#include <cerrno>
#include <coroutine>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/await/testing.h"
#include "runtime/sched/testing.h"
#include "weft/fiber_local.h"
#include "weft/sync.h"

namespace weft::test {
namespace {

using enum WaitStatus;

// Hands its coroutine to a function, and gives what another one returns.
template <typename Result>
struct Scripted {
  bool await_ready() const { return !suspend; }
  void await_suspend(std::coroutine_handle<> coroutine) { suspend(coroutine); }
  Result await_resume() { return result(); }

  std::function<void(std::coroutine_handle<>)> suspend;
  std::function<Result()> result = [] { return Result(); };
};

struct WithMemberOperator {
  Scripted<int> operator co_await() && {
    return {nullptr, [] { return 2; }};
  }
};

TEST(Await, TakesAnyAwaitable) {
  AsThreadAndAsTask([](Scheduler& pool) {
    std::jthread thread;
    const auto elsewhere = [&](std::coroutine_handle<> coroutine) {
      thread = std::jthread(coroutine);
    };
    const auto here = [](std::coroutine_handle<> coroutine) { coroutine(); };
    const auto id = [] { return std::this_thread::get_id(); };
    const auto resumed_on = Await(Scripted<std::thread::id>{elsewhere, id});
    EXPECT_EQ(resumed_on, thread.get_id());
    Await(Scripted<void>{here});
    Await(std::suspend_never());
    EXPECT_EQ(Await(WithMemberOperator()), 2);

    auto owned = std::make_unique<int>(3);
    using Owner = std::unique_ptr<int>;
    EXPECT_EQ(&Await(Scripted<Owner&>{here, [&]() -> Owner& { return owned; }}),
              &owned);
    EXPECT_EQ(*Await(pool.Spawn([&] { return std::move(owned); })), 3);
  });
}

TEST(Await, AResultMayReferIntoTheAwaiter) {
  struct Keeper : std::suspend_never {
    std::shared_ptr<int>& await_resume() { return kept; }
    std::shared_ptr<int> kept;
  };
  struct Source {
    Keeper operator co_await() const { return {{}, value}; }
    std::shared_ptr<int> value = std::make_shared<int>();
  } source;
  const auto copies = [&](auto&) { return source.value.use_count(); };
  EXPECT_EQ(copies(Await(source)), 2);
  EXPECT_EQ(source.value.use_count(), 1);
}

TEST(Await, ATemporaryOperandOutlivesItsAwaiter) {
  struct Awaiter : std::suspend_never {
    ~Awaiter() { EXPECT_FALSE(of_operand.expired()); }
    std::weak_ptr<int> of_operand;
  };
  struct Operand {
    Awaiter operator co_await() const { return {{}, state}; }
    std::shared_ptr<int> state = std::make_shared<int>();
  };
  struct Immovable : Operand {
    Immovable() = default;
    Immovable(Immovable&&) = delete;
  };
  Await(Operand());
  Await(Immovable());
}

TEST(Await, SuspendsOnlyTheTask) {
  OnOneWorker([](Scheduler& pool) {
    std::coroutine_handle<> waiting;
    Task<> task = Start(pool, [&] {
      Await(Scripted<void>{[&](auto coroutine) { waiting = coroutine; }});
    });
    EXPECT_FALSE(task.done());
    waiting.resume();
    task.Join();
    EXPECT_TRUE(GivesWayInTime(pool, [] { Await(std::suspend_never()); }));
  });
}

TEST(Coroutines, ResumeInsideTheCallThatEndsTheWait) {
  Channel<int> channel;
  Promise<std::string> promise;
  std::vector<std::thread::id> threads;
  const auto body = [&]() -> Eager {
    const std::optional<int> first = co_await channel;
    EXPECT_EQ(first, 1);
    threads.push_back(std::this_thread::get_id());
    const bool sent = co_await AsyncSend(channel, 2);
    EXPECT_TRUE(sent);
    threads.push_back(std::this_thread::get_id());
    const std::string& text = co_await promise;
    EXPECT_EQ(text, "three");
    errno = EDOM;
    const std::optional<int> last = co_await channel;
    EXPECT_FALSE(last);
  };
  const Eager coroutine = body();
  std::jthread sender([&] { channel.Send(1); });
  const std::thread::id sender_id = sender.get_id();
  sender.join();
  EXPECT_EQ(channel.Receive(), 2);
  EXPECT_EQ(threads, (std::vector{sender_id, std::this_thread::get_id()}));
  errno = 0;
  promise.SetValue("three");
  EXPECT_EQ(errno, 0);
  EXPECT_FALSE(coroutine.done());
  channel.Close();
  EXPECT_TRUE(coroutine.done());
}

TEST(Coroutines, ResumeOnTheWorkerOfATaskAndMayWaitThere) {
  Promise<> release, ended;
  std::optional<Eager> coroutine;
  Scheduler pool({.threads = 2});
  Task<int> task = pool.Spawn([&] { return release.Wait(), 4; }, {.worker = 1});
  const auto body = [&]() -> Eager {
    const int value = co_await task;
    EXPECT_EQ(value, 4);
    EXPECT_FALSE(task);
    EXPECT_EQ(this_fiber::WorkerIndex(), 1U);
    this_fiber::SleepFor(kShort);
    co_await ResumeOn(pool, {.worker = 0});
    EXPECT_EQ(this_fiber::WorkerIndex(), 0U);
    ended.SetValue();
  };
  coroutine.emplace(body());
  release.SetValue();
  ended.Wait();
}

TEST(Coroutines, TasksAreWokenBeforeACoroutineRuns) {
  OnOneWorker([](Scheduler& pool) {
    Promise<> promise;
    Task<> task;
    const auto body = [&]() -> Eager {
      co_await promise;
      EXPECT_TRUE(task.Join(kPatience));
    };
    const Eager first = body();
    task = Start(pool, [&] { promise.Wait(); });
    promise.SetValue();
    EXPECT_TRUE(first.done());
  });
}

Eager Forever(auto awaitable) {
  co_await awaitable;
  ADD_FAILURE() << "it was resumed";
}

TEST(Coroutines, DestroyingOneWithdrawsItsWait) {
  OnOneWorker([](Scheduler& pool) {
    Channel<std::string> channel;
    Promise<> promise;
    Task<int> task = pool.Spawn([&] { return promise.Wait(), 1; });
    std::string value = "kept";
    Forever(operator co_await(channel));
    EXPECT_EQ(channel.TrySend("lost"), kTimedOut);
    Forever(AsyncSend(channel, std::move(value)));
    EXPECT_EQ(channel.TryReceive().status, kTimedOut);
    EXPECT_EQ(value, "kept");  // NOLINT(bugprone-use-after-move)
    Forever(operator co_await(promise));
    Forever(operator co_await(task));
    promise.SetValue();
    EXPECT_EQ(task.Join(), 1);
  });
}

TEST(Coroutines, OneMayDestroyAnotherThatTheSameCallWouldResume) {
  Promise<> promise;
  std::optional<Eager> second;
  const auto body = [&]() -> Eager {
    co_await promise;
    second.reset();
  };
  const Eager first = body();
  second.emplace(Forever(operator co_await(promise)));
  promise.SetValue();
  EXPECT_TRUE(first.done());
}

Eager Relay(Promise<int>& from, Promise<int>& to) {
  const int value = co_await from;
  to.SetValue(value + 1);
}

TEST(Coroutines, ALongChainDoesNotOverflowTheStack) {
#ifdef WEFT_THREAD_SANITIZER
  constexpr int kLength =
      1'000;  // It records the whole call stack at each step.
#else
  constexpr int kLength = 100'000;
#endif
  const auto run = [] {
    std::vector<Promise<int>> promises(kLength + 1);
    std::vector<Eager> relays;
    relays.reserve(kLength);
    for (int i = 0; i < kLength; ++i) {
      relays.push_back(Relay(promises[i], promises[i + 1]));
    }
    promises.front().SetValue(0);
    return promises.back().Get();
  };
  Scheduler pool({.threads = 1});
  EXPECT_EQ(pool.Spawn(run, {.stack_size = 64 << 10}).Join(), kLength);
  EXPECT_EQ(run(), kLength);
}

TEST(WhenDone, RunsOnceTheTaskHasEndedOrAtOnce) {
  OnOneWorker([](Scheduler& pool) {
    Promise<> release;
    std::vector<int> calls;
    Task<int> task = pool.Spawn([&] { return release.Wait(), 3; });
    task.WhenDone([&] { calls.push_back(1); });
    task.WhenDone([&] { calls.push_back(2); });
    EXPECT_TRUE(calls.empty());
    release.SetValue();
    task.Wait();
    std::move(task).WhenDone(
        [&](Task<int> done) { calls.push_back(done.Join()); });
    EXPECT_EQ(calls, (std::vector{1, 2, 3}));
  });
}

TEST(WhenDone, MayWaitAfterTheHandleIsGoneAndLeavesNoFiberLocal) {
  FiberLocal<std::shared_ptr<int>> local;
  const auto value = std::make_shared<int>();
  OnOneWorker([&](Scheduler& pool) {
    Promise<> joined, ended;
    Task<> task = pool.Spawn([] {});
    task.WhenDone([&] { *local = value, joined.Wait(), ended.SetValue(); });
    task.Wait();
    task.Join();
    joined.SetValue();
    ended.Wait();
    EXPECT_EQ(value.use_count(), 1);
  });
}

#ifdef __cpp_exceptions
TEST(Await, ReportsWhatWentWrong) {
  AsThreadAndAsTask([](Scheduler& pool) {
    EXPECT_THROW(Await(Scripted<void>{[](auto) { throw 1; }}), int);
    EXPECT_THROW(Await(pool.Spawn([] { throw 1; })), int);
    EXPECT_THROW(Await(Scripted<int>{[](auto waiting) { waiting.destroy(); }}),
                 std::system_error);
    Promise<int> promise;
    promise.SetException(std::make_exception_ptr(1));
    EXPECT_THROW(Await(promise), int);
  });
}
#endif

}  // namespace
}  // namespace weft::test
