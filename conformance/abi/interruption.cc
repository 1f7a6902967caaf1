#include "conformance/abi/interruption.h"

#include <signal.h>
#include <unwind.h>

#include <cstddef>
#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "conformance/abi/probe.h"
#include "conformance/abi/trace.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

Interruptions* current;
// The outermost frame of the thread, which a complete backtrace reaches.
std::uintptr_t root;
// The return address of the peer's body, below which lies only its entry.
const void* volatile of_body;

volatile double seed = 0.5;

// Switches while it holds values in preserved registers of both kinds. This is
// compiled code, unlike abi_call, so that it can be unwound and is brief.
WEFT_OPAQUE void PassHoldingValues(Form form, void** self, void** other) {
  const double a = seed + 1;
  const double b = seed + 2;
  const double c = seed + reinterpret_cast<std::uintptr_t>(self) % 4096;
  const PassFunction pass = PassBy(form);
  for (int round = 0; round < 2; ++round) pass(self, other, nullptr);
  ABI_CHECK(a + b + c == 4.5 + reinterpret_cast<std::uintptr_t>(self) % 4096);
}

void RunBody(Pair& pair) {
  of_body = __builtin_return_address(0);
  PassHoldingValues(pair.forms.peer, &pair.peer, &pair.main.frame);
  asm volatile("");  // Prevents a tail call.
}

}  // namespace

Interruptions::Interruptions(Forms forms, int signal)
    : pair_(forms, RunBody, Pair::Linked::kYes), signal_(signal) {
  root = TraceByUnwindTables().pcs().back();
  RoundTrip();
  current = this;
  struct sigaction action = {};
  action.sa_handler = Handle;
  sigaction(signal, &action, &previous_);
}

Interruptions::~Interruptions() { sigaction(signal_, &previous_, nullptr); }

void Interruptions::RoundTrip() {
  PassHoldingValues(pair_.forms.main, &pair_.main.frame, &pair_.peer);
}

void Interruptions::CheckSomeWereUnwound() const {
  ABI_CHECK(!kAbi.unwinds_anywhere || unwound_ > 0);
}

void Interruptions::Handle(int /*signal*/) {
  volatile char scribble[256];
  for (volatile char& byte : scribble) byte = 0x55;
  const Pair& pair = current->pair_;
  ABI_CHECK((Holds(pair.stack, scribble) ? pair.peer : pair.main.frame) ==
            nullptr);
  if (kAbi.unwinds_anywhere) current->CheckBacktrace();
  ++current->count_;
}

WEFT_OPAQUE void Interruptions::CheckBacktrace() {
  const Trace trace = TraceByUnwindTables();
  if (trace.pcs().back() == root) {
    ++unwound_;
  } else if (trace.Has(of_body)) {
    // Only an empty Link may end it: the trampoline and the stack's bottom.
    ABI_CHECK(pair_.main.frame == nullptr && trace.Beyond(of_body) <= 2);
  } else {
    // Inside a switch: the signal's trampoline and the interrupted function.
    ABI_CHECK(trace.Beyond(__builtin_return_address(0)) <= 2);
  }
}

}  // namespace weft::abi
