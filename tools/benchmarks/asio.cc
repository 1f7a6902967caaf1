// What a completed operation of Asio costs a Fiber, a task, asio::spawn and a
// plain callback, and what Weft's stacks cost Boost.Context.

#include "weft/asio.h"

#include <boost/asio/detached.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstddef>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "benchmark/benchmark.h"
#include "weft/boost_context.h"
#include "weft/fiber.h"
#include "weft/scheduler.h"

namespace {

namespace asio = boost::asio;

// An operation that needs no system call.
struct Post {
  explicit Post(asio::io_context& io) : executor(io.get_executor()) {}
  void operator()(auto&& token) {
    asio::post(executor, std::forward<decltype(token)>(token));
  }
  asio::io_context::executor_type executor;
};

// Sends a byte and receives it, in turn.
struct Transfer {
  explicit Transfer(asio::io_context& io) : near(io), far(io) {
    asio::local::connect_pair(near, far);
  }
  void operator()(auto&& token) {
    if ((is_sent = !is_sent)) {
      near.async_write_some(asio::buffer(byte),
                            std::forward<decltype(token)>(token));
    } else {
      far.async_read_some(asio::buffer(byte),
                          std::forward<decltype(token)>(token));
    }
  }
  asio::local::stream_protocol::socket near, far;
  char byte[1] = {};
  bool is_sent = false;
};

template <typename Operation>
void OnFiber(benchmark::State& state) {
  asio::io_context io(1);
  Operation operation(io);
  weft::Fiber fiber([&] {
    for (auto _ : state) operation(weft::kUseFiber);
  });
  fiber.Resume();
  io.run();
}
BENCHMARK(OnFiber<Post>);
BENCHMARK(OnFiber<Transfer>);

template <typename Operation>
void OnSpawn(benchmark::State& state) {
  asio::io_context io(1);
  Operation operation(io);
  const auto body = [&](const asio::yield_context& yield) {
    for (auto _ : state) operation(yield);
  };
  asio::spawn(io, body, asio::detached);
  io.run();
}
BENCHMARK(OnSpawn<Post>);
BENCHMARK(OnSpawn<Transfer>);

// The least that any token can cost.
template <typename Operation>
void OnCallback(benchmark::State& state) {
  struct Again {
    void operator()(boost::system::error_code = {}, std::size_t = 0) const {
      if (state->KeepRunning()) (*operation)(Again(*this));
    }
    benchmark::State* state;
    Operation* operation;
  };
  asio::io_context io(1);
  Operation operation(io);
  Again{&state, &operation}();
  io.run();
}
BENCHMARK(OnCallback<Post>);
BENCHMARK(OnCallback<Transfer>);

// Each operation goes to the context's thread and back.
template <typename Operation>
void OnTasks(benchmark::State& state) {
  constexpr int kTasks = 100, kOperations = 100;
  asio::io_context io(1);
  auto work = asio::make_work_guard(io);
  const std::jthread io_thread([&] { io.run(); });
  weft::Scheduler pool({.threads = 1});
  std::vector<weft::Task<>> tasks(kTasks);
  for (auto _ : state) {
    for (weft::Task<>& task : tasks) {
      task = pool.Spawn([&] {
        Operation operation(io);
        for (int i = 0; i < kOperations; ++i) operation(weft::kUseFiber);
      });
    }
    for (weft::Task<>& task : tasks) task.Join();
  }
  state.SetItemsProcessed(state.iterations() * kTasks * kOperations);
  work.reset();
}
BENCHMARK(OnTasks<Post>)->UseRealTime();

template <typename Allocator>
void CreateGuarded(benchmark::State& state) {
  using boost::context::fiber;
  for (auto _ : state) {
    fiber(std::allocator_arg, Allocator(256 << 10), [](fiber&& caller) {
      return std::move(caller);
    }).resume();
  }
}
using Weft = weft::StackAllocator;
using Boost = boost::context::protected_fixedsize_stack;
BENCHMARK(CreateGuarded<Weft>);
BENCHMARK(CreateGuarded<Boost>);

}  // namespace
