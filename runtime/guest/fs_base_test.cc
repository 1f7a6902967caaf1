// A guest that owns the fs base. Its base points at memory that faults, so any
// use of a thread-local or a stack protector on the wrong side crashes.

#include <asm/hwcap2.h>
#include <immintrin.h>
#include <sys/auxv.h>

#include <cstdint>
#include <map>
#include <string>
#include <thread>

#include "gtest/gtest.h"
#include "runtime/guest/testing.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

#define GUEST_CODE \
  __attribute__((target("fsgsbase"), no_stack_protector, noinline))

namespace weft::guest {
namespace {

// The gs base points at the thread's own.
struct Bases {
  std::uint64_t host;
  std::uint64_t guest;
};

GUEST_CODE const Bases& ThreadBases() {
  return *reinterpret_cast<const Bases*>(_readgsbase_u64());
}
GUEST_CODE void EnterHost() { _writefsbase_u64(ThreadBases().host); }
GUEST_CODE void EnterGuest() { _writefsbase_u64(ThreadBases().guest); }
GUEST_CODE std::uint64_t FsBase() { return _readfsbase_u64(); }

struct {
  decltype(&_sceFiberInitializeImpl) initialize;
  decltype(&sceFiberRun) run, switch_to;
  decltype(&sceFiberReturnToThread) return_to_thread;
  decltype(&sceFiberGetSelf) get_self;
  decltype(&sceFiberGetThreadFramePointerAddress) get_frame;
} imports;

void Link() {
  std::map<std::string, void*> exports;
  for (auto* row = weft_sce_fiber_exports_with_hooks(EnterHost, EnterGuest);
       row->name; ++row) {
    exports[row->name] = row->address;
  }
  const auto bind = [&]<typename Pointer>(Pointer& import, const char* name) {
    import = reinterpret_cast<Pointer>(exports.at(name));
  };
  bind(imports.initialize, "_sceFiberInitializeImpl");
  bind(imports.run, "sceFiberRun");
  bind(imports.switch_to, "sceFiberSwitch");
  bind(imports.return_to_thread, "sceFiberReturnToThread");
  bind(imports.get_self, "sceFiberGetSelf");
  bind(imports.get_frame, "_sceFiberGetThreadFramePointerAddress");
}

SceFiber job, helper;
alignas(16) std::byte context[1024];
SceFiber* self;
std::uint64_t helper_base, reported_frame, run_frame;

GUEST_CODE void Helper(std::uint64_t, std::uint64_t) {
  helper_base = FsBase();
  imports.switch_to(&job, 0, nullptr);
}

// Reports its fs base twice, and then returns.
GUEST_CODE void Job(std::uint64_t, std::uint64_t) {
  imports.return_to_thread(FsBase(), nullptr);
  imports.initialize(&helper, "helper", Helper, 0, nullptr, 0, nullptr, 0);
  imports.switch_to(&helper, 0, nullptr);
  imports.get_self(&self);
  imports.get_frame(&reported_frame);
  imports.return_to_thread(FsBase(), nullptr);
}

// Runs the job from a guest thread whose fs base is `base`.
GUEST_CODE std::uint64_t RunAsGuest(std::uint64_t base) {
  const Bases bases = {FsBase(), base};
  _writegsbase_u64(reinterpret_cast<std::uintptr_t>(&bases));
  EnterGuest();
  std::uint64_t value = 0;
  run_frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  imports.run(&job, 0, &value);
  if (FsBase() != base) value = 0;
  EnterHost();
  return value;
}

TEST(FsBase, IsTheGuestsInGuestCodeAndTheHostsInWeft) {
  if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE)) {
    GTEST_SKIP() << "this CPU or kernel does not let a program set the fs base";
  }
  Link();
  SetEntryReturnedHandler([](const FiberInfo&) { ExitFiber(SCE_OK, 7); });
  ASSERT_EQ(_sceFiberInitializeImpl(&job, "job", Job, 0, context,
                                    sizeof context, nullptr, 0),
            SCE_OK);
  EXPECT_EQ(RunAsGuest(0x1000), 0x1000U);
  std::thread([] { EXPECT_EQ(RunAsGuest(0x2000), 0x2000U); }).join();
  EXPECT_EQ(helper_base, 0x2000U);
  EXPECT_EQ(self, &job);
  EXPECT_EQ(reported_frame, run_frame);
  EXPECT_EQ(RunAsGuest(0x1000), 7U);
  SetEntryReturnedHandler(nullptr);
  weft_sce_fiber_exports_with_hooks(nullptr, nullptr);
}

}  // namespace
}  // namespace weft::guest
