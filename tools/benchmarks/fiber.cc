// Fibers, generators and fiber-locals beside Boost.Coroutine2 and
// Boost.Context.

#include "weft/fiber.h"

#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "benchmark/benchmark.h"
#include "tools/benchmarks/fibers.h"
#include "tools/benchmarks/stackless_generator.h"
#include "tools/benchmarks/switchers.h"
#include "weft/fiber_local.h"
#include "weft/generator.h"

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

// An item is one switch, one way.
template <typename F>
void ResumeAndSuspend(benchmark::State& state) {
  const auto body = [](auto&& suspend) {
    for (;;) suspend();
  };
  F fiber(body, {.stack_size = kStackSize});
  while (state.KeepRunningBatch(2 * kBatch)) {
    for (int i = 0; i < kBatch; ++i) fiber.Resume();
  }
}

template <typename F>
void PassValues(benchmark::State& state) {
  const auto body = [](auto&&) {
    for (void* value = &value;;) weft_fiber_suspend_with(value, &value);
  };
  const F fiber(body, {.stack_size = kStackSize});
  void* value = &value;
  while (state.KeepRunningBatch(2)) {
    weft_fiber_resume_with(fiber.get(), value, &value);
  }
}

void JumpFcontext(benchmark::State& state) {
  Stack stack(kStackSize);
  Boost::Handle peer = Boost::Make<Bounce<Boost>>(stack);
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
using SharedGenerator = SharedFpGenerator<int>;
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

// What any generator must do at the least: walk the tree and, to keep
// floating-point control, read that at each of a value's two switches.
template <int kReads>
void TreeWalkAlone(benchmark::State& state) {
  const std::vector<Node> tree = RandomTree(state.range(0));
  std::int64_t sum = 0;
  const auto add = [&](int value) {
    for (int i = 0; i < kReads; ++i) arch::CurrentFpControl();
    sum += value;
  };
  while (state.KeepRunningBatch(state.range(0))) {
    Walk(tree[0], add);
    benchmark::DoNotOptimize(sum);
  }
}

StacklessGenerator WalkStackless(const Node& node) {
  if (node.left) co_yield WalkStackless(*node.left);
  co_yield node.value;
  if (node.right) co_yield WalkStackless(*node.right);
}

void TreeWalkStackless(benchmark::State& state) {
  const std::vector<Node> tree = RandomTree(state.range(0));
  while (state.KeepRunningBatch(state.range(0))) {
    std::int64_t sum = 0;
    StacklessGenerator values = WalkStackless(tree[0]);
    while (const int* value = values.Next()) sum += *value;
    benchmark::DoNotOptimize(sum);
  }
}

template <typename F>
void Life(benchmark::State& state) {
  const auto body = [](auto&&) {};
  for (auto _ : state) F(body, {.stack_size = kStackSize}).Resume();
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

BENCHMARK(ResumeAndSuspend<WeftFiber>);
BENCHMARK(ResumeAndSuspend<SharedFiber>);
BENCHMARK(ResumeAndSuspend<CFiber>);
BENCHMARK(ResumeAndSuspend<SharedCFiber>);
BENCHMARK(PassValues<SharedCFiber>);
BENCHMARK(ResumeAndSuspend<BoostFiber>);
BENCHMARK(JumpFcontext);
BENCHMARK(TreeWalk<WeftGenerator>)->Arg(1000)->Arg(100'000);
BENCHMARK(TreeWalk<SharedGenerator>)->Arg(1000)->Arg(100'000);
BENCHMARK(TreeWalkAlone<0>)->Name("TreeWalkPlainly")->Arg(100'000);
BENCHMARK(TreeWalkAlone<2>)->Name("TreeWalkReadingFp")->Arg(1000)->Arg(100'000);
BENCHMARK(TreeWalkStackless)->Arg(1000)->Arg(100'000);
BENCHMARK(TreeWalk<BoostGenerator>)->Arg(1000)->Arg(100'000);
BENCHMARK(Life<WeftFiber>);
BENCHMARK(Life<SharedFiber>);
BENCHMARK(Life<CFiber>);
BENCHMARK(LifeBoost<boost::context::pooled_fixedsize_stack>)
    ->Name("LifeBoostPooled");
BENCHMARK(LifeBoost<boost::context::protected_fixedsize_stack>)
    ->Name("LifeBoostGuarded");
BENCHMARK(Local<FiberSlot>);
BENCHMARK(Local<ThreadSlot>);
BENCHMARK(Local<Called<FiberSlot>>);
BENCHMARK(Local<Called<ThreadSlot>>);

}  // namespace
}  // namespace weft::benchmarks
