// Stacks, and a context on each.

#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include "tools/benchmarks/sweep/sweep.h"
#include "tools/benchmarks/switchers.h"
#include "weft/context.h"
#include "weft/stack.h"
#include "weft/stack_bounds.h"
#include "weft/weft.h"

namespace weft::benchmarks {
namespace {

void Call(Stack& stack) {
  CallOnStack(stack, [&] { Keep(&stack); });
}
void Call(CStack& stack) {
  weft_call_on_stack(
      stack.get(), [](void* argument) { Keep(argument); }, &stack);
}

void CallForBounds(Stack& stack) {
  CallOnStack(stack, [] { Keep(this_fiber::StackBounds()); });
}
void CallForBounds(CStack& stack) {
  weft_call_on_stack(
      stack.get(), [](void*) { Keep(weft_stack_bounds()); }, nullptr);
}

template <typename S>
class Contexts {
 public:
  Contexts(Sweep& sweep, std::vector<typename S::Stack>& stacks)
      : sweep_(sweep), stacks_(stacks), handles_(sweep.size()) {}

  [[gnu::always_inline]] void Start(std::size_t i) {
    handles_[i] = S::template Make<Bounce<S>>(stacks_[i]);
    Visit(i);
  }

  void TimeSwitches() {
    sweep_.Each("Context: Switch, and back", [&](std::size_t i) { Visit(i); });
    if constexpr (!std::is_same_v<S, Boost>) {
      sweep_.Each("Context: SwitchOnTop, and back",
                  [&](std::size_t i) { S::SwitchOnTop(handles_[i]); });
    }
    sweep_.Each("Context: create on a used stack, start",
                [&](std::size_t i) { Start(i); });
  }

 private:
  [[gnu::always_inline]] void Visit(std::size_t i) {
    void* data = &handles_[i];
    S::Switch(handles_[i], data);
  }

  Sweep& sweep_;
  std::vector<typename S::Stack>& stacks_;
  std::vector<typename S::Handle> handles_;
};

template <typename S>
class Stacks {
 public:
  explicit Stacks(Sweep& sweep)
      : sweep_(sweep), stacks_(sweep.size()), contexts_(sweep, stacks_) {}

  static const char* interface() { return kIsC ? "C" : "C++"; }

  void Create() {
    sweep_.InOrder("Stack: create all", [&](std::size_t i) { Take(i); });
    sweep_.InOrder("Context: create and start all",
                   [&](std::size_t i) { contexts_.Start(i); });
  }

  void Use() {
    contexts_.TimeSwitches();
    sweep_.Each("Stack: CallOnStack", [&](std::size_t i) { Call(stacks_[i]); });
    sweep_.Each("Stack: CallOnStack, StackBounds",
                [&](std::size_t i) { CallForBounds(stacks_[i]); });
    sweep_.Each("Stack: memory and size",
                [&](std::size_t i) { Keep(stacks_[i].memory()); });
    sweep_.Each("Stack: destroy one, create another", [&](std::size_t i) {
      stacks_[i] = {};
      Take(i);
    });
    std::vector<std::byte> memory(8192);
    sweep_.Each("Stack: borrow memory, destroy", [&](std::size_t i) {
      const typename S::Stack stack(&memory[i % 4096], 4096);
    });
    sweep_.Each("Stack: TrimStackPool, none idle", [](std::size_t) {
      kIsC ? weft_trim_stack_pool() : TrimStackPool();
    });
    if constexpr (kIsC) {
      TimeInstead<SharedFromC>("C, FP shared");
    } else {
      sweep_.Each("Stack: GetStackPoolStatistics",
                  [](std::size_t) { Keep(GetStackPoolStatistics()); });
      TimeInstead<Shared>("C++, FP shared");
      TimeInstead<Boost>("Boost");
    }
  }

  void Destroy() {
    sweep_.All("Stack: destroy all", [&](std::size_t i) { stacks_[i] = {}; });
  }

 private:
  static constexpr bool kIsC = std::is_same_v<S, FromC>;

  void Take(std::size_t i) {
    stacks_[i] = typename S::Stack(Sweep::StackSize(i));
  }

  template <typename Other>
  void TimeInstead(const char* name) {
    Contexts<Other> others(sweep_, stacks_);
    for (std::size_t i = 0; i < sweep_.size(); ++i) others.Start(i);
    sweep_.SetInterface(name);
    others.TimeSwitches();
  }

  Sweep& sweep_;
  std::vector<typename S::Stack> stacks_;
  Contexts<S> contexts_;
};

}  // namespace

void SweepContexts(Sweep& sweep) {
  sweep.Live(Stacks<Kept>(sweep), Stacks<FromC>(sweep));
}

}  // namespace weft::benchmarks
