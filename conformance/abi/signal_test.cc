// A signal at any instruction of a switch is harmless, and its handler can
// unwind. QEMU is told to allow a signal between any two instructions.

#include <signal.h>
#include <time.h>

#include "conformance/abi/harness.h"
#include "conformance/abi/interruption.h"
#include "conformance/abi/pair.h"

namespace weft::abi {
namespace {

constexpr int kSignalsPerMixture = 150;

ABI_TEST(SwitchesSurviveAStormOfSigprof) {
  ForEachMixture([](Forms forms) {
    Interruptions interruptions(forms, SIGPROF);
    sigevent event = {};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGPROF;
    timer_t timer;
    ABI_CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    // One shot at a time, since a slow handler would otherwise run for good.
    for (int sent = 0; sent < kSignalsPerMixture; ++sent) {
      const itimerspec soon = {{}, {0, 60'000 + sent * 101}};
      timer_settime(timer, 0, &soon, nullptr);
      while (interruptions.count() == sent) interruptions.RoundTrip();
    }
    timer_delete(timer);
    interruptions.CheckSomeWereUnwound();
  });
}

}  // namespace
}  // namespace weft::abi
