// Guest fibers on small contexts of mixed sizes.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "tools/benchmarks/sweep/sweep.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::benchmarks {
namespace {

using Job = void (*)();

void Ok(std::int32_t status) { Expect(status == SCE_OK); }

// Does the job that each Run passes, if any.
void WEFT_SCE_ABI Serve(std::uint64_t, std::uint64_t job) {
  for (;;) {
    if (job) reinterpret_cast<Job>(job)();
    sceFiberReturnToThread(0, &job);
  }
}

class Guests {
 public:
  explicit Guests(Sweep& sweep)
      : sweep_(sweep),
        fibers_(std::make_unique_for_overwrite<SceFiber[]>(sweep.size() + 1)),
        contexts_(sweep.size() + 1) {}

  static const char* interface() { return "C"; }

  void Create() {
    sweep_.All("Guest: Initialize all", [&](std::size_t i) { Initialize(i); });
    sweep_.All("Guest: first Run of all", [&](std::size_t i) { Run(i); });
  }

  void Use() {
    TimeControl();
    TimeRecords();
    sweep_.SetInterface("C++");
    TimeHostCalls();
  }

  void Destroy() {
    sweep_.All("Guest: Finalize all",
               [&](std::size_t i) { Ok(sceFiberFinalize(&fibers_[i])); });
  }

 private:
  struct alignas(SCE_FIBER_CONTEXT_ALIGNMENT) Memory {
    std::byte bytes[1536];
  };
  static std::size_t SizeOf(std::size_t i) {
    return sizeof(Memory) - i % 5 * 112;
  }

  void Initialize(std::size_t i, SceFiberEntry entry = Serve,
                  const SceFiberOptParam* options = nullptr) {
    Ok(_sceFiberInitializeImpl(&fibers_[i], sweep_.Name(i).c_str(), entry,
                               reinterpret_cast<std::uintptr_t>(this),
                               &contexts_[i], SizeOf(i), options, 0));
  }
  void InitializeContextless(std::size_t i) {
    Ok(_sceFiberInitializeWithInternalOptionImpl(
        &fibers_[i], sweep_.Name(i).c_str(), Serve, 0, nullptr, 0, nullptr,
        SCE_FIBER_FLAG_SET_FP_STATE, 0));
  }
  void Run(std::size_t i, Job job = nullptr) {
    Ok(sceFiberRun(&fibers_[i], reinterpret_cast<std::uintptr_t>(job),
                   nullptr));
  }
  SceFiberInfo InfoOf(std::size_t i) {
    SceFiberInfo info = {};
    info.size = sizeof info;
    Ok(sceFiberGetInfo(&fibers_[i], &info));
    return info;
  }

  void TimeJob(const char* row, Job job) {
    sweep_.Each(row, [&](std::size_t i) { Run(i, job); });
  }

  // Each Run of one more fiber makes it call `kPass` with a member's number.
  template <auto kPass>
  void TimeRelay(const char* row) {
    const std::size_t relay = sweep_.size();
    Initialize(relay, [](std::uint64_t self, std::uint64_t i) {
      for (;;) Ok(kPass(*reinterpret_cast<Guests*>(self), i));
    });
    sweep_.Each(row, [&](std::size_t i) {
      Ok(sceFiberRun(&fibers_[relay], i, nullptr));
    });
    Ok(sceFiberFinalize(&fibers_[relay]));
  }
  static std::int32_t Switch(Guests& self, std::uint64_t& i) {
    return sceFiberSwitch(&self.fibers_[i], 0, &i);
  }
  static std::int32_t AttachAndSwitch(Guests& self, std::uint64_t& i) {
    self.InitializeContextless(i);
    return _sceFiberAttachContextAndSwitch(&self.fibers_[i], &self.contexts_[i],
                                           SizeOf(i), 0, &i);
  }

  void TimeControl() {
    TimeJob("Guest: Run, ReturnToThread", nullptr);
    TimeRelay<Switch>("Guest: Run, Switch, ReturnToThread");
    TimeJob("Guest: Run with GetSelf, GetThreadFramePointerAddress", [] {
      SceFiber* self;
      std::uint64_t address;
      Ok(sceFiberGetSelf(&self));
      Ok(sceFiberGetThreadFramePointerAddress(&address));
    });
    sweep_.Each("Guest: Initialize, AttachContextAndRun", [&](std::size_t i) {
      InitializeContextless(i);
      Ok(_sceFiberAttachContextAndRun(&fibers_[i], &contexts_[i], SizeOf(i), 0,
                                      nullptr));
    });
    TimeRelay<AttachAndSwitch>(
        "Guest: Run, Initialize, AttachContextAndSwitch");
  }

  void TimeRecords() {
    sweep_.Each("Guest: GetInfo",
                [&](std::size_t i) { Keep(InfoOf(i).entry); });
    sweep_.Each("Guest: Rename", [&](std::size_t i) {
      Ok(sceFiberRename(&fibers_[i], sweep_.Name(i + 1).c_str()));
    });
    sweep_.Each("Guest: Finalize, OptParamInitialize, Initialize, Run",
                [&](std::size_t i) {
                  Ok(sceFiberFinalize(&fibers_[i]));
                  SceFiberOptParam options;
                  Ok(sceFiberOptParamInitialize(&options));
                  Initialize(i, Serve, &options);
                  Run(i);
                });
    sweep_.Each("Guest: Initialize under a size check, Run, GetInfo",
                [&](std::size_t i) {
                  Ok(sceFiberStartContextSizeCheck(0));
                  Initialize(i);
                  Ok(sceFiberStopContextSizeCheck());
                  Run(i);
                  Expect(InfoOf(i).sizeContextMargin < SizeOf(i));
                });
  }

  void TimeExit(const char* row, Job exit) {
    sweep_.Each(row, [&](std::size_t i) {
      Run(i, exit);
      Initialize(i);
      Run(i);
    });
  }

  void TimeHostCalls() {
    TimeJob("Guest: Run with CallOnHostStack",
            [] { guest::CallOnHostStack([] { Keep(0); }); });
    TimeJob("Guest: Run with CallOnHostStack, CallOnGuestStack", [] {
      guest::CallOnHostStack([] { guest::CallOnGuestStack([] { Keep(0); }); });
    });
    TimeJob("Guest: Run with RunningStack, ThreadData, SetThreadData", [] {
      Keep(guest::RunningStack());
      guest::SetThreadData(guest::ThreadData());
    });
    guest::SetSwitchObserver([](SceFiber*, SceFiber* to) { Keep(to); });
    TimeJob("Guest: Run, ReturnToThread with an observer", nullptr);
    guest::SetSwitchObserver(nullptr);
    TimeExit("Guest: Run, ExitFiber, Initialize, Run",
             [] { guest::ExitFiber(); });
    TimeExit("Guest: Run, ExitFiberAndCall, Initialize, Run",
             [] { guest::ExitFiberAndCall([](void*) {}, nullptr); });
    sweep_.Repeat([&] {
      sweep_.Time("Guest: ListFibers", sweep_.size(),
                  [&] { Expect(guest::ListFibers().size() == sweep_.size()); });
    });
    TimeDump(sweep_, "Guest: DumpFibers", sweep_.size());
  }

  Sweep& sweep_;
  std::unique_ptr<SceFiber[]> fibers_;  // Never touched, so they cost no pages.
  std::vector<Memory> contexts_;
};

}  // namespace

void SweepGuests(Sweep& sweep) { sweep.Live(Guests(sweep)); }

}  // namespace weft::benchmarks
