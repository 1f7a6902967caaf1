// Interrupts every instruction of a switch, by the trap flag.

#include <signal.h>

#include <cstdint>
#include <initializer_list>

#include "conformance/abi/harness.h"
#include "conformance/abi/interruption.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/probe.h"

extern "C" void abi_toggle_trap_flag();

namespace weft::abi {
namespace {

ABI_TEST(SwitchesSurviveASignalAtEachInstruction) {
  ForEachMixture([](Forms forms) {
    Interruptions interruptions(forms, SIGTRAP);
    // Unequal control bits take the switch along its other path.
    for (const std::uint32_t state : {kAbi.fp_states[2], kAbi.fp_states[0]}) {
      abi_write_fp(state);
      abi_toggle_trap_flag();
      interruptions.RoundTrip();
      abi_toggle_trap_flag();
    }
    ABI_CHECK(interruptions.count() > 100);
    interruptions.CheckSomeWereUnwound();
  });
}

}  // namespace
}  // namespace weft::abi
