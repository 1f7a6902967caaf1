// Fibers, generators and fiber-locals beside Boost.Coroutine2 and
// Boost.Context.

// GCC misjudges Coroutine2's control blocks once they are inlined here.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include "weft/fiber.h"

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <boost/coroutine2/all.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "benchmark/benchmark.h"
#include "tools/benchmarks/switchers.h"
#include "weft/context.h"
#include "weft/coroutine.h"
#include "weft/fiber_local.h"
#include "weft/generator.h"
#include "weft/inspect.h"
#include "weft/weft.h"

namespace weft::benchmarks {
namespace {

constexpr std::size_t kStackSize = 64 << 10;
constexpr int kBatch = 1000;

// Gives every side the status flags that the framework's arithmetic leaves, so
// that none pays for a difference.
[[maybe_unused]] const bool kFlagsRaised = [] {
  volatile double third = 1;
  third = third / 3;
  return true;
}();

// Each runs an empty body, or one that suspends until `*stop`.
struct WeftFiber {
  WeftFiber() : fiber([] {}, {.stack_size = kStackSize}) {}
  explicit WeftFiber(const bool* stop)
      : fiber(
            [stop] {
              while (!*stop) this_fiber::Suspend();
            },
            {.stack_size = kStackSize}) {}
  [[gnu::always_inline]] void Resume() { fiber.Resume(); }
  Fiber fiber;
};

struct CFiber {
  CFiber() : CFiber([](void*) {}, nullptr) {}
  explicit CFiber(const bool* stop)
      : CFiber(
            [](void* flag) {
              while (!*static_cast<bool*>(flag)) weft_fiber_suspend();
            },
            const_cast<bool*>(stop)) {}
  CFiber(weft_function function, void* argument) {
    const weft_fiber_options options = {kStackSize, nullptr, nullptr};
    weft_fiber* made = nullptr;
    weft_fiber_create(function, argument, &options, &made);
    fiber.reset(made);
  }
  [[gnu::always_inline]] void Resume() const { weft_fiber_resume(fiber.get()); }
  struct Destroy {
    void operator()(weft_fiber* made) const { weft_fiber_destroy(made); }
  };
  std::unique_ptr<weft_fiber, Destroy> fiber;
};

struct BoostFiber {
  using Coroutine = boost::coroutines2::coroutine<void>;
  explicit BoostFiber(const bool* stop)
      : coroutine(boost::coroutines2::fixedsize_stack(kStackSize),
                  [stop](Coroutine::pull_type& yield) {
                    while (!*stop) yield();
                  }) {}
  [[gnu::always_inline]] void Resume() { coroutine(); }
  Coroutine::push_type coroutine;
};

template <typename F>
class Crowd {
 public:
  explicit Crowd(std::int64_t size) {
    fibers_.reserve(size);
    while (size-- > 0) fibers_.emplace_back(&stop_).Resume();
  }
  ~Crowd() {
    stop_ = true;
    ResumeAll();
  }
  [[gnu::always_inline]] void ResumeAll() {
    for (F& fiber : fibers_) fiber.Resume();
  }

 private:
  bool stop_ = false;
  std::vector<F> fibers_;
};

// An item is one switch, one way.
template <typename F>
void RoundRobin(benchmark::State& state) {
  const std::int64_t size = state.range(0);
  Crowd<F> crowd(size);
  while (state.KeepRunningBatch(2 * size)) crowd.ResumeAll();
}

void BoostEcho(Boost::Handle peer, void* data) {
  for (;;) Boost::Switch(peer, data);
}

void JumpFcontext(benchmark::State& state) {
  Stack stack(kStackSize);
  Boost::Handle peer = Boost::Make<BoostEcho>(stack);
  void* data = nullptr;
  while (state.KeepRunningBatch(2)) Boost::Switch(peer, data);
}

struct Node {
  int value;
  Node* left = nullptr;
  Node* right = nullptr;
};

// A search tree over random keys, so that its shape is irregular.
std::vector<Node> RandomTree(std::int64_t size) {
  std::vector<Node> nodes;
  nodes.reserve(size);
  std::minstd_rand random(1);
  for (Node* root = nullptr; size > 0; --size) {
    Node& node = nodes.emplace_back(Node{static_cast<int>(random())});
    Node** link = &root;
    while (*link) {
      link = node.value < (*link)->value ? &(*link)->left : &(*link)->right;
    }
    *link = &node;
  }
  return nodes;
}

template <typename Yielder>
void Walk(const Node& node, Yielder& yield) {
  if (node.left) Walk(*node.left, yield);
  yield(node.value);
  if (node.right) Walk(*node.right, yield);
}

using WeftGenerator = Generator<int>;
using BoostGenerator = boost::coroutines2::coroutine<int>::pull_type;

// An item is one value.
template <typename G>
void TreeWalk(benchmark::State& state) {
  const std::vector<Node> tree = RandomTree(state.range(0));
  while (state.KeepRunningBatch(state.range(0))) {
    std::int64_t sum = 0;
    for (const int value : G([&](auto& yield) { Walk(tree[0], yield); })) {
      sum += value;
    }
    benchmark::DoNotOptimize(sum);
  }
}

template <typename S>
void Push(benchmark::State& state) {
  S sink([](auto& values) {
    for (int value : values) benchmark::DoNotOptimize(value);
  });
  for (auto _ : state) sink(1);
}

void BothWays(benchmark::State& state) {
  Coroutine<int, int> next([](auto& yield, int value) {
    for (;;) value = yield(value ^ 1);
  });
  int value = 0;
  for (auto _ : state) value = next.Resume(value).value_or(0);
}

template <typename F>
void Life(benchmark::State& state) {
  for (auto _ : state) F().Resume();
}

template <typename Allocator>
void LifeBoost(benchmark::State& state) {
  Allocator allocator(kStackSize);
  for (auto _ : state) {
    boost::context::fiber(
        std::allocator_arg, allocator,
        [](boost::context::fiber&& caller) { return std::move(caller); })
        .resume();
  }
}

void ResetAndRun(benchmark::State& state) {
  Fiber fiber([] {});
  for (auto _ : state) {
    fiber.Reset([] {});
    fiber.Resume();
  }
}

template <typename F>
void Unwinding(benchmark::State& state) {
  const bool stop = false;
  for (auto _ : state) F(&stop).Resume();
}

struct FiberSlot {
  static inline FiberLocal<std::int64_t> value;
  static void Increment() { ++*value; }
};

struct ThreadSlot {
  static inline thread_local std::int64_t value;
  static void Increment() { ++value; }
};

template <typename Slot>
struct Called {
  [[gnu::noinline]] static void Increment() { Slot::Increment(); }
};

template <typename Slot>
void Local(benchmark::State& state) {
  Fiber([&] {
    while (state.KeepRunningBatch(kBatch)) {
      for (int i = 0; i < kBatch; ++i) {
        Slot::Increment();
        benchmark::ClobberMemory();
      }
    }
  }).Resume();
}

void OnStack(benchmark::State& state) {
  Stack stack(kStackSize);
  for (auto _ : state) CallOnStack(stack, [] {});
}

void Inspect(benchmark::State& state) {
  const Crowd<WeftFiber> crowd(state.range(0));
  while (state.KeepRunningBatch(state.range(0))) {
    ForEachFiber([](FiberInfo info) { benchmark::DoNotOptimize(info); });
  }
}

BENCHMARK(RoundRobin<WeftFiber>)->Arg(1)->Arg(1000)->Arg(1'000'000);
BENCHMARK(RoundRobin<CFiber>)->Arg(1)->Arg(1000)->Arg(1'000'000);
BENCHMARK(RoundRobin<BoostFiber>)->Arg(1)->Arg(1000)->Arg(1'000'000);
BENCHMARK(JumpFcontext);
BENCHMARK(TreeWalk<WeftGenerator>)->Arg(1000)->Arg(100'000);
BENCHMARK(TreeWalk<BoostGenerator>)->Arg(1000)->Arg(100'000);
BENCHMARK(Push<Sink<int>>)->Name("PushWeft");
BENCHMARK(Push<boost::coroutines2::coroutine<int>::push_type>)
    ->Name("PushBoost");
BENCHMARK(BothWays);
BENCHMARK(Life<WeftFiber>);
BENCHMARK(Life<CFiber>);
BENCHMARK(LifeBoost<boost::context::pooled_fixedsize_stack>)
    ->Name("LifeBoostPooled");
BENCHMARK(LifeBoost<boost::context::protected_fixedsize_stack>)
    ->Name("LifeBoostGuarded");
BENCHMARK(ResetAndRun);
BENCHMARK(Unwinding<WeftFiber>);
BENCHMARK(Unwinding<BoostFiber>);
BENCHMARK(Local<FiberSlot>);
BENCHMARK(Local<ThreadSlot>);
BENCHMARK(Local<Called<FiberSlot>>);
BENCHMARK(Local<Called<ThreadSlot>>);
BENCHMARK(OnStack);
BENCHMARK(Inspect)->Arg(1'000'000);

}  // namespace
}  // namespace weft::benchmarks
