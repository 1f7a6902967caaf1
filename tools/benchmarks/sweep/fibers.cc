// Fibers with names and captures, which suspend at different depths.

#include "tools/benchmarks/fibers.h"

#include <array>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <vector>

#include "tools/benchmarks/sweep/sweep.h"
#include "weft/c_inspect.h"
#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/inspect.h"
#include "weft/stack.h"

namespace weft::benchmarks {
namespace {

// Requests that every fiber of the sweep has room for, and that none has.
constexpr std::size_t kInPlace = 16 << 10;
constexpr std::size_t kMoving = 320 << 10;

// What a fiber does when it is resumed.
struct Orders {
  bool finish = false;
  void (*job)() = nullptr;  // Suspends once.
};

[[gnu::noinline]] void SuspendAtDepth(std::size_t depth, auto& suspend) {
  if (depth == 0) {
    suspend();
  } else {
    SuspendAtDepth(depth - 1, suspend);
  }
  benchmark::ClobberMemory();  // No tail call.
}

struct Body {
  void operator()(auto&& suspend) const {
    Keep(captures);
    while (!orders->finish) {
      orders->job ? orders->job() : SuspendAtDepth(depth, suspend);
    }
  }
  const Orders* orders;
  std::size_t depth;
  std::array<std::size_t, 4> captures = {};
};

template <typename F>
class Fibers {
 public:
  Fibers(Sweep& sweep, const char* interface)
      : sweep_(sweep), interface_(interface), fibers_(sweep.size()) {}

  const char* interface() const { return interface_; }

  void Create() {
    sweep_.InOrder("Fiber: create and start all",
                   [&](std::size_t i) { Start(i); });
  }

  void Use() {
    TimeCommon();
    if constexpr (!std::is_same_v<F, BoostFiber>) TimeWeftOnly();
    if constexpr (std::is_same_v<F, WeftFiber>) TimeCxxOnly();
    if constexpr (std::is_same_v<F, CFiber>) TimeCOnly();
  }

  void Destroy() {
    sweep_.All("Fiber: finish and destroy all", [&](std::size_t i) {
      Finish(i);
      fibers_[i].reset();
    });
  }

 private:
  const Body& BodyOf(std::size_t i) const { return bodies_[i % 3]; }

  // Destroys the fiber that was there.
  void Start(std::size_t i) {
    const FiberOptions options = {.stack_size = Sweep::StackSize(i),
                                  .name = sweep_.Name(i)};
    fibers_[i].emplace(BodyOf(i), options).Resume();
  }

  void Finish(std::size_t i) {
    orders_.finish = true;
    fibers_[i]->Resume();
    orders_.finish = false;
  }

  void TimeJob(const char* row, void (*job)()) {
    orders_.job = job;
    sweep_.Each(row, [&](std::size_t i) { fibers_[i]->Resume(); });
    orders_.job = nullptr;
  }

  void TimeRenewal(const char* row) {
    sweep_.Each(row, [&](std::size_t i) {
      Finish(i);
      Start(i);
    });
  }

  void TimeCommon() {
    TimeJob("Fiber: Resume and Suspend", nullptr);
    TimeRenewal("Fiber: finish, destroy, create, start");
    sweep_.Each("Fiber: destroy while suspended, create, start",
                [&](std::size_t i) { Start(i); });
  }

  void TimeWeftOnly() {
    TimeJob("Fiber: Resume, read its own name, Suspend", [] {
      Keep(F::CurrentName());
      typename F::Suspend()();
    });
    sweep_.Each("Fiber: state and name", [&](std::size_t i) {
      Keep(fibers_[i]->state());
      Keep(fibers_[i]->name());
    });
    sweep_.Each("Fiber: finish, Reset, start", [&](std::size_t i) {
      Finish(i);
      fibers_[i]->Reset(BodyOf(i));
      fibers_[i]->Resume();
    });
    typename F::Stack stack(Stack::kDefaultSize);
    orders_.finish = true;
    sweep_.Each("Fiber: create on a given stack, run, destroy",
                [&](std::size_t i) { F(BodyOf(i), stack).Resume(); });
    orders_.finish = false;
    sweep_.Each("Fiber: Hibernate, Resume", [&](std::size_t i) {
      fibers_[i]->Hibernate();
      fibers_[i]->Resume();
    });
    sweep_.Repeat([&] {
      sweep_.Time("Fiber: hibernate all", sweep_.size(),
                  [&] { F::HibernateAll(fibers_); });
      for (auto& fiber : fibers_) fiber->Resume();
    });
    sweep_.Each("Fiber: finish, Reset, measure, start, StackHighWater",
                [&](std::size_t i) {
                  Finish(i);
                  fibers_[i]->Reset(BodyOf(i));
                  fibers_[i]->MeasureStack();
                  fibers_[i]->Resume();
                  Keep(fibers_[i]->StackHighWater());
                });
  }

  void TimeCxxOnly() {
    TimeJob("Fiber: Resume, Exists, TrySuspend",
            [] { Expect(this_fiber::Exists() && this_fiber::TrySuspend()); });
    TimeJob("Fiber: Resume, StackRemaining, Suspend", [] {
      Keep(this_fiber::StackRemaining());
      this_fiber::Suspend();
    });
    TimeJob("Fiber: Resume, EnsureStack in place, Suspend", [] {
      EnsureStack(kInPlace, [] { benchmark::ClobberMemory(); });
      this_fiber::Suspend();
    });
    TimeJob("Fiber: Resume, EnsureStack that moves, Suspend", [] {
      EnsureStack(kMoving, [] { benchmark::ClobberMemory(); });
      this_fiber::Suspend();
    });
    static FiberLocal<std::size_t> counts[3];
    orders_.job = [] {
      for (auto& count : counts) ++*count;
      this_fiber::Suspend();
    };
    TimeRenewal("FiberLocal: finish, destroy, create, start and use three");
    for (auto& fiber : fibers_) fiber->Resume();  // Now all have values.
    TimeJob("FiberLocal: Resume, use three, Suspend", orders_.job);
    TimeListing("Fiber: ForEachFiber", [] {
      ForEachFiber([](const FiberInfo& info) { Keep(info.roots); });
    });
    TimeListing("Fiber: ForEachRootRange",
                [] { ForEachRootRange([](auto range) { Keep(range); }); });
    TimeListing("FiberLocal: ForEachValue", [] {
      ForEachValue(counts[0], [](std::size_t count) { Keep(count); });
    });
    TimeDump(sweep_, "Fiber: DumpFibers", 2 * sweep_.size());
  }

  // Per fiber, of which C++ and C have half each.
  void TimeListing(const char* row, const Sweep::Step& list) {
    sweep_.Repeat([&] { sweep_.Time(row, 2 * sweep_.size(), list); });
  }

  void TimeCOnly() {
    TimeJob("Fiber: Resume, StackRemaining, Suspend", [] {
      Keep(weft_stack_remaining());
      weft_fiber_suspend();
    });
    TimeJob("Fiber: Resume, EnsureStack in place, Suspend", [] {
      weft_ensure_stack(
          kInPlace, [](void* argument) { Keep(argument); }, nullptr);
      weft_fiber_suspend();
    });
    TimeJob("Fiber: Resume, EnsureStack that moves, Suspend", [] {
      weft_ensure_stack(
          kMoving, [](void* argument) { Keep(argument); }, nullptr);
      weft_fiber_suspend();
    });
    orders_.job = [] {
      void* received = nullptr;
      weft_fiber_suspend_with(&received, &received);
    };
    sweep_.Each("Fiber: Resume and Suspend with values", [&](std::size_t i) {
      void* received = nullptr;
      weft_fiber_resume_with(fibers_[i]->get(), &received, &received);
    });
    sweep_.Each("Fiber: exit, Reset, start", [&](std::size_t i) {
      orders_.job = [] { weft_fiber_exit(nullptr); };
      fibers_[i]->Resume();
      orders_.job = nullptr;
      fibers_[i]->Reset(BodyOf(i));
      fibers_[i]->Resume();
    });
    sweep_.Each("Fiber: user data and stack", [&](std::size_t i) {
      Keep(weft_fiber_user_data(fibers_[i]->get()));
      Keep(weft_fiber_stack(fibers_[i]->get()));
    });

    static weft_local* counts[3];
    for (auto& count : counts) Check(weft_local_create(nullptr, &count));
    orders_.job = [] {
      for (weft_local* count : counts) {
        weft_local_set(count, weft_local_get(count) ? nullptr : count);
      }
      weft_fiber_suspend();
    };
    TimeRenewal("FiberLocal: finish, destroy, create, start and use three");
    for (auto& fiber : fibers_) fiber->Resume();
    TimeJob("FiberLocal: Resume, use three, Suspend", orders_.job);
    TimeListing("Fiber: ForEachFiber", [] {
      weft_for_each_fiber(
          [](const weft_fiber_info* info, void*) { Keep(info->roots); },
          nullptr);
    });
    TimeListing("Fiber: ForEachRootRange", [] {
      weft_for_each_root_range([](weft_range range, void*) { Keep(range); },
                               nullptr);
    });
    TimeListing("FiberLocal: ForEachValue", [] {
      weft_local_for_each(
          counts[0], [](void** value, void*) { Keep(*value); }, nullptr);
    });
    for (weft_local* count : counts) weft_local_destroy(count);
  }

  Sweep& sweep_;
  const char* interface_;
  Orders orders_;
  const Body bodies_[3] = {{&orders_, 0}, {&orders_, 1}, {&orders_, 2}};
  std::vector<std::optional<F>> fibers_;
};

}  // namespace

void SweepFibers(Sweep& sweep) {
  sweep.Live(Fibers<WeftFiber>(sweep, "C++"), Fibers<CFiber>(sweep, "C"));
}

void SweepSharedFibers(Sweep& sweep) {
  sweep.Live(Fibers<SharedFiber>(sweep, "C++, FP shared"));
}

void SweepSharedCFibers(Sweep& sweep) {
  sweep.Live(Fibers<SharedCFiber>(sweep, "C, FP shared"));
}

void SweepBoostFibers(Sweep& sweep) {
  sweep.Live(Fibers<BoostFiber>(sweep, "Boost"));
}

}  // namespace weft::benchmarks
