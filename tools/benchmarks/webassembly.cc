// One program for both WebAssembly back ends. It prints the figure of the
// workload that its argument names.

#include <emscripten/em_asm.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/context.h"
#include "weft/fiber.h"
#include "weft/generator.h"
#include "weft/stack.h"

namespace {

volatile unsigned sink;

// Prints the time per item of the quickest batch. There are many, because an
// engine optimizes a function only after it has run for a while.
template <typename Batch>
__attribute__((noinline)) void Time(int items, Batch batch) {
  using Clock = std::chrono::steady_clock;
  Clock::duration best = Clock::duration::max();
  const Clock::time_point end = Clock::now() + std::chrono::milliseconds(500);
  for (Clock::time_point start; (start = Clock::now()) < end;) {
    batch();
    best = std::min(best, Clock::now() - start);
  }
  std::printf("ns %f\n",
              std::chrono::duration<double, std::nano>(best).count() / items);
}

// Times `step`, which handles `items` items.
template <typename Step>
void TimeEach(int items, Step step) {
  constexpr int kSteps = 1000;
  Time(kSteps * items, [&]() __attribute__((noinline)) {
    for (int i = 0; i < kSteps; ++i) step();
  });
}

void SwitchContexts() {
  weft::Stack stack(weft::Stack::kDefaultSize);
  weft::Context peer(stack, [](weft::Transfer from) -> weft::Context {
    for (;;) from = std::move(from.context).Switch();
  });
  TimeEach(2, [&] { peer = std::move(peer).Switch().context; });
}

void SwitchFibers() {
  weft::Fiber fiber([] {
    for (;;) weft::this_fiber::Suspend();
  });
  TimeEach(2, [&] { fiber.Resume(); });
}

void CreateFibers() {
  TimeEach(1, [] { weft::Fiber([] {}).Resume(); });
}

void AbandonContexts() {
  weft::Stack stack(weft::Stack::kDefaultSize);
  TimeEach(1, [&] {
    weft::Context(stack, [](weft::Transfer from) {
      return std::move(from.context).Switch().context;
    }).Switch();
  });
}

// The syntax tree of an interpreter.
struct Node {
  virtual ~Node() = default;
  virtual unsigned Evaluate() const = 0;
  virtual void YieldLeaves(weft::Generator<unsigned>::Yielder& yield) const = 0;
};

struct Leaf final : Node {
  unsigned Evaluate() const override { return value; }
  void YieldLeaves(weft::Generator<unsigned>::Yielder& yield) const override {
    yield(value);
  }
  unsigned value = 3;
};

template <typename Operation>
struct Branch final : Node {
  unsigned Evaluate() const override {
    return Operation()(left->Evaluate(), right->Evaluate());
  }
  void YieldLeaves(weft::Generator<unsigned>::Yielder& yield) const override {
    left->YieldLeaves(yield);
    right->YieldLeaves(yield);
  }
  std::unique_ptr<Node> left, right;
};

constexpr int kDepth = 12;

std::unique_ptr<Node> MakeTree(int depth) {
  const auto grow = [&](auto branch) -> std::unique_ptr<Node> {
    branch->left = MakeTree(depth - 1);
    branch->right = MakeTree(depth - 1);
    return branch;
  };
  if (depth == 0) return std::make_unique<Leaf>();
  return depth % 2 ? grow(std::make_unique<Branch<std::plus<>>>())
                   : grow(std::make_unique<Branch<std::multiplies<>>>());
}

void GenerateLeaves() {
  const std::unique_ptr<Node> tree = MakeTree(kDepth);
  Time(1 << kDepth, [&] {
    weft::Generator<unsigned> leaves(
        [&](auto& yield) { tree->YieldLeaves(yield); });
    for (const unsigned leaf : leaves) sink = leaf;
  });
}

// Asyncify instruments this, since a virtual call might switch.
void Interpret() {
  const std::unique_ptr<Node> tree = MakeTree(kDepth);
  Time(2 << kDepth, [&] { sink = tree->Evaluate(); });
}

// It leaves this alone, since every call is direct.
void Sort() {
  std::vector<unsigned> numbers(10'000);
  Time(static_cast<int>(numbers.size()), [&] {
    std::ranges::generate(numbers, std::minstd_rand(sink));
    std::ranges::sort(numbers);
    sink = numbers[0];
  });
}

void PrintSize() {
  // clang-format off
  std::printf("bytes %d\n",
              EM_ASM_INT({ return getBinarySync(wasmBinaryFile).length; }));
  // clang-format on
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string_view, void (*)()> workloads = {
      {"context", SwitchContexts},
      {"fiber", SwitchFibers},
      {"create", CreateFibers},
      {"abandon", AbandonContexts},
      {"generator", GenerateLeaves},
      {"interpret", Interpret},
      {"sort", Sort},
      {"size", PrintSize},
  };
  const auto workload = workloads.find(argc == 2 ? argv[1] : "");
  if (workload == workloads.end()) {
    std::fputs("name one workload of webassembly.toml\n", stderr);
    return 2;
  }
  workload->second();
}
