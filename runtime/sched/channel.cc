#include "weft/channel.h"

#include "runtime/sched/wait.h"
#include "weft/internal/parking.h"
#include "weft/wait_limit.h"

namespace weft::internal {

void ChannelBase::Close() noexcept {
  lock_.lock();
  closed_ = true;
  Waiter* senders = ClaimAll(senders_, WaitStatus::kClosed);
  Waiter* receivers = ClaimAll(receivers_, WaitStatus::kClosed);
  lock_.unlock();
  UnparkAll(senders);
  UnparkAll(receivers);
}

}  // namespace weft::internal
