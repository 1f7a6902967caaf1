// Schedulers behind one shape, so that each workload is written once.

#ifndef WEFT_TOOLS_BENCHMARKS_RUNTIMES_H_
#define WEFT_TOOLS_BENCHMARKS_RUNTIMES_H_

#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/buffered_channel.hpp>
#include <boost/fiber/condition_variable.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/unbuffered_channel.hpp>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <utility>

#include "weft/channel.h"
#include "weft/scheduler.h"
#include "weft/sync.h"

namespace weft::benchmarks {

class WeftRuntime {
 public:
  using Task = weft::Task<void>;
  using Channel = weft::Channel<int>;
  using Buffered = Channel;
  using Mutex = weft::Mutex;
  using Condition = ConditionVariable;

  explicit WeftRuntime(std::size_t threads) : pool_({.threads = threads}) {}

  // Runs `body` as a task, and waits for it.
  void Run(auto body) { pool_.Spawn(body).Join(); }

  auto Spawn(auto body) { return pool_.Spawn(body); }
  auto Spawn(auto body, std::size_t stack_size, std::string_view name) {
    return pool_.Spawn(body, {.stack_size = stack_size, .name = name});
  }
  WEFT_ALWAYS_INLINE static void Join(Task& task) { task.Join(); }
  WEFT_ALWAYS_INLINE static void Reschedule() { this_fiber::Reschedule(); }
  WEFT_ALWAYS_INLINE static void Send(Channel& to, int value) {
    to.Send(value);
  }
  WEFT_ALWAYS_INLINE static int Receive(Channel& from) {
    return *from.Receive();
  }
  static void Wait(Condition& condition, auto& lock) { condition.Wait(lock); }
  static void NotifyOne(Condition& condition) { condition.NotifyOne(); }
  static void NotifyAll(Condition& condition) { condition.NotifyAll(); }

 private:
  Scheduler pool_;
};

class BoostRuntime {
 public:
  using Task = boost::fibers::fiber;
  using Channel = boost::fibers::unbuffered_channel<int>;
  using Buffered = boost::fibers::buffered_channel<int>;
  using Mutex = boost::fibers::mutex;
  using Condition = boost::fibers::condition_variable;

  // On one thread or two.
  explicit BoostRuntime(std::size_t threads) {
    if (threads == 1) return;
    static bool used = false;
    if (std::exchange(used, true)) {
      throw std::logic_error("Boost.Fiber sets up stealing once in a process");
    }
    const auto join_pool = [] {
      using Stealing = boost::fibers::algo::work_stealing;
      boost::fibers::use_scheduling_algorithm<Stealing>(2);
    };
    helper_ = std::jthread([this, join_pool] {
      join_pool();
      int never;
      end_.pop(never);
    });
    join_pool();
  }
  ~BoostRuntime() { end_.close(); }

  static void Run(auto body) { body(); }
  static Task Spawn(auto body) { return Task(body); }
  static Task Spawn(auto body, std::size_t stack_size, std::string_view) {
    return Task(std::allocator_arg, boost::fibers::fixedsize_stack(stack_size),
                body);
  }
  static void Join(Task& task) { task.join(); }
  static void Reschedule() { boost::this_fiber::yield(); }
  static void Send(auto& to, int value) { to.push(value); }
  static int Receive(auto& from) { return from.value_pop(); }
  static void Wait(Condition& condition, auto& lock) { condition.wait(lock); }
  static void NotifyOne(Condition& condition) { condition.notify_one(); }
  static void NotifyAll(Condition& condition) { condition.notify_all(); }

 private:
  Channel end_;
  std::jthread helper_;
};

}  // namespace weft::benchmarks

#endif  // WEFT_TOOLS_BENCHMARKS_RUNTIMES_H_
