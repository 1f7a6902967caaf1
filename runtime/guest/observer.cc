#include "runtime/guest/observer.h"

#include <atomic>
#include <utility>

#include "runtime/guest/guest_thread.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "weft/guest.h"
#include "weft/internal/thread_state.h"
#include "weft/sce_fiber.h"

namespace weft::guest {
namespace internal {
namespace {

// No scheduler may suspend the stack on which the observer runs.
constexpr weft::internal::Attachment kInObserver = {"a guest switch observer",
                                                    nullptr};

}  // namespace

constinit std::atomic<SwitchObserver> switch_observer = nullptr;

void Observe(void* argument) {
  auto& thread = *static_cast<GuestThread*>(argument);
  const SwitchObserver observer = switch_observer;
  if (!observer) return;
  GuestLocals& locals = Locals();
  ThreadState& state = Thread();
  const auto* const attachment = std::exchange(state.attachment, &kInObserver);
  locals.in_observer = &thread;
  SignalFence();
  locals.thread = nullptr;
  observer(ToPointer<SceFiber>(AddressOf(thread.running)),
           ToPointer<SceFiber>(AddressOf(thread.target.record)));
  locals.thread = &thread;
  SignalFence();
  locals.in_observer = nullptr;
  state.attachment = attachment;
}

}  // namespace internal

SwitchObserver SetSwitchObserver(SwitchObserver observer) noexcept {
  return internal::switch_observer.exchange(observer);
}

}  // namespace weft::guest
