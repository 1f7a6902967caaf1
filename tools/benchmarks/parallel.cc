// Fork-join beside oneTBB. A benchmark's first argument is the number of
// threads. None has a cut-off or a grain size, unless it says so.

#include "weft/parallel.h"

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <random>
#include <span>
#include <vector>

#include "benchmark/benchmark.h"
#include "weft/scheduler.h"

namespace {

using std::size_t;
using std::uint64_t;

// The timing loop is a task.
struct Weft {
  explicit Weft(size_t threads) : pool({.threads = threads}) {}
  void Enter(auto&& body) { pool.Spawn(body).Join(); }
  void Invoke(auto&& left, auto&& right) {
    weft::ParallelInvoke(pool, left, right);
  }
  void For(size_t count, auto&& body) {
    weft::ParallelFor(pool, 0, count, body);
  }
  uint64_t Sum(size_t count, auto&& map) {
    return weft::ParallelReduce(pool, 0, count, uint64_t{0}, map, std::plus());
  }
  weft::Scheduler pool;
};

// The timing loop is the main thread.
struct WeftFromThread : Weft {
  using Weft::Weft;
  static void Enter(auto&& body) { body(); }
};

struct WeftSpawn : Weft {
  using Weft::Weft;
};

// Its loops take a range, which lets the compiler vectorize them.
struct Tbb {
  using Range = tbb::blocked_range<size_t>;

  explicit Tbb(size_t threads) : arena(static_cast<int>(threads)) {}
  void Enter(auto&& body) { arena.execute(body); }
  static void Invoke(auto&& left, auto&& right) {
    tbb::parallel_invoke(left, right);
  }
  static void For(size_t count, auto&& body) {
    tbb::parallel_for(Range(0, count), [&](const Range& range) {
      for (size_t i = range.begin(), end = range.end(); i != end; ++i) body(i);
    });
  }
  static uint64_t Sum(size_t count, auto&& map) {
    const auto add = [&](const Range& range, uint64_t sum) {
      for (size_t i = range.begin(), end = range.end(); i != end; ++i) {
        sum += map(i);
      }
      return sum;
    };
    return tbb::parallel_reduce(Range(0, count), uint64_t{0}, add, std::plus());
  }
  tbb::task_arena arena;
};

struct TbbGroup : Tbb {
  using Tbb::Tbb;
  static void Invoke(auto&& left, auto&& right) {
    tbb::task_group group;
    group.run(left);
    right();
    group.wait();
  }
};

// Times work(runtime), which gives whether its result is right.
template <typename Runtime>
void Time(benchmark::State& state, std::int64_t items, auto work) {
  Runtime runtime(state.range(0));
  runtime.Enter([&] {
    for (auto _ : state) {
      if (!work(runtime)) state.SkipWithError("wrong result");
    }
  });
  state.SetItemsProcessed(state.iterations() * items);
}

uint64_t Mix(uint64_t value, uint64_t rounds) {
  while (rounds-- > 0) value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return value;
}

template <typename Runtime>
uint64_t Fibonacci(Runtime& runtime, int n) {
  if (n < 2) return n;
  uint64_t a, b;
  runtime.Invoke([&, n] { a = Fibonacci(runtime, n - 1); },
                 [&, n] { b = Fibonacci(runtime, n - 2); });
  return a + b;
}

uint64_t Fibonacci(WeftSpawn& runtime, int n) {
  if (n < 2) return n;
  auto a = runtime.pool.Spawn([&, n] { return Fibonacci(runtime, n - 1); });
  const uint64_t b = Fibonacci(runtime, n - 2);
  return a.Join() + b;
}

// Per fork.
template <typename Runtime>
void Fib(benchmark::State& state) {
  Time<Runtime>(state, 1'346'268, [](Runtime& runtime) {
    return Fibonacci(runtime, 30) == 832'040;
  });
}

// Masks hold the columns that are attacked in this row. Each safe one is a
// fork.
template <typename Runtime>
uint64_t Place(Runtime& runtime, unsigned open, unsigned left, unsigned right,
               unsigned safe) {
  if (safe == 0) return open == 0;
  const unsigned queen = safe & -safe;
  uint64_t here, elsewhere = 0;
  const auto place_here = [&] {
    const unsigned l = (left | queen) << 1, r = (right | queen) >> 1;
    here = Place(runtime, open ^ queen, l, r, (open ^ queen) & ~(l | r));
  };
  if (safe == queen) return place_here(), here;
  runtime.Invoke(place_here, [&] {
    elsewhere = Place(runtime, open, left, right, safe ^ queen);
  });
  return here + elsewhere;
}

template <typename Runtime>
void Queens(benchmark::State& state) {
  Time<Runtime>(state, 1, [](Runtime& runtime) {
    return Place(runtime, 0xfff, 0, 0, 0xfff) == 14'200;
  });
}

// A binomial tree, as in the UTS benchmark: a node has four children or none,
// just under one on average, so that a few subtrees are huge.
template <typename Runtime>
uint64_t CountNodes(Runtime& runtime, uint64_t seed, size_t children) {
  return runtime.Sum(children, [&](size_t child) -> uint64_t {
    const uint64_t node = Mix(seed + child, 8);
    return (node >> 32) % 1000 < 247 ? 1 + CountNodes(runtime, node, 4) : 1;
  });
}

struct Serial {
  static uint64_t Sum(size_t count, auto&& map) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; ++i) sum += map(i);
    return sum;
  }
};

// Per node.
template <typename Runtime>
void Tree(benchmark::State& state) {
  Serial serial;
  const uint64_t nodes = CountNodes(serial, 1, 2000);
  Time<Runtime>(state, static_cast<std::int64_t>(nodes), [&](Runtime& runtime) {
    return CountNodes(runtime, 1, 2000) == nodes;
  });
}

// Ranges of up to 32 are sorted serially, as any quicksort does.
template <typename Runtime>
void Quicksort(Runtime& runtime, std::span<std::uint32_t> keys) {
  if (keys.size() <= 32) return std::sort(keys.begin(), keys.end());
  std::swap(keys[keys.size() / 2], keys.back());
  const auto less = [pivot = keys.back()](auto key) { return key < pivot; };
  const auto middle = std::partition(keys.begin(), keys.end() - 1, less);
  std::swap(*middle, keys.back());
  runtime.Invoke([&] { Quicksort(runtime, {keys.begin(), middle}); },
                 [&] { Quicksort(runtime, {middle + 1, keys.end()}); });
}

// In the rest, the second argument is the number of items, and the time is that
// of the whole call.
template <typename Runtime>
void Sort(benchmark::State& state) {
  // Each call gets other keys, or the processor would learn a short input's
  // branches.
  constexpr size_t kOffsets = 1'000'003;
  const size_t count = state.range(1);
  std::vector<std::uint32_t> random(count + kOffsets), keys;
  std::ranges::generate(random, std::mt19937(1));
  size_t offset = 0;
  Time<Runtime>(state, 1, [&](Runtime& runtime) {
    offset = (offset + count) % kOffsets;
    keys.assign(random.data() + offset, random.data() + offset + count);
    Quicksort(runtime, keys);
    return std::ranges::is_sorted(keys);
  });
}

template <typename Runtime>
void Loop(benchmark::State& state, auto element) {
  std::vector<std::uint32_t> values(state.range(1));
  Time<Runtime>(state, 1, [&](Runtime& runtime) {
    runtime.For(values.size(), [&](size_t i) {
      values[i] = static_cast<std::uint32_t>(element(i, values[i]));
    });
    return true;
  });
}

template <typename Runtime>
void Tiny(benchmark::State& state) {
  Loop<Runtime>(state, [](size_t, std::uint32_t old) { return old * 3 + 1; });
}

template <typename Runtime>
void Even(benchmark::State& state) {
  Loop<Runtime>(state, [](size_t i, uint64_t old) { return Mix(old + i, 16); });
}

// The last eighth of the items has nearly all the work.
template <typename Runtime>
void Uneven(benchmark::State& state) {
  const size_t light = state.range(1) / 8 * 7;
  Loop<Runtime>(state, [light](size_t i, uint64_t old) {
    return Mix(old + i, i < light ? 1 : 128);
  });
}

template <typename Runtime>
void Halves(benchmark::State& state) {
  const auto half = [] {
    using Clock = std::chrono::steady_clock;
    const auto end = Clock::now() + std::chrono::milliseconds(10);
    while (Clock::now() < end) {
    }
  };
  Time<Runtime>(state, 1, [&](Runtime& runtime) {
    return runtime.Invoke(half, half), true;
  });
}

void Threads(auto* each) { each->DenseRange(1, 2)->UseRealTime(); }

void Sizes(auto* each) {
  each->ArgsProduct({{1, 2}, benchmark::CreateRange(100, 100'000'000, 10)})
      ->UseRealTime();
}

BENCHMARK(Fib<Weft>)->Apply(Threads);
BENCHMARK(Fib<WeftSpawn>)->Apply(Threads);
BENCHMARK(Fib<TbbGroup>)->Apply(Threads);
BENCHMARK(Queens<Weft>)->Apply(Threads);
BENCHMARK(Queens<Tbb>)->Apply(Threads);
BENCHMARK(Tree<Weft>)->Apply(Threads);
BENCHMARK(Tree<Tbb>)->Apply(Threads);
BENCHMARK(Halves<Weft>)->Apply(Threads);
BENCHMARK(Halves<WeftFromThread>)->Apply(Threads);
BENCHMARK(Sort<Weft>)->Apply(Sizes);
BENCHMARK(Sort<Tbb>)->Apply(Sizes);
BENCHMARK(Tiny<Weft>)->Apply(Sizes);
BENCHMARK(Tiny<WeftFromThread>)->Apply(Sizes);
BENCHMARK(Tiny<Tbb>)->Apply(Sizes);
BENCHMARK(Even<Weft>)->Apply(Sizes);
BENCHMARK(Even<WeftFromThread>)->Apply(Sizes);
BENCHMARK(Even<Tbb>)->Apply(Sizes);
BENCHMARK(Uneven<Weft>)->Apply(Sizes);
BENCHMARK(Uneven<Tbb>)->Apply(Sizes);

}  // namespace
