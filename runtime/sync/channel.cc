#include "weft/channel.h"

#include "runtime/wait/wait.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

void ChannelBase::Close() noexcept {
  lock_.lock();
  closed_ = true;
  Registration* senders = ClaimAll(senders_, WaitStatus::kClosed);
  Registration* receivers = ClaimAll(receivers_, WaitStatus::kClosed);
  lock_.unlock();
  UnparkAll(senders);
  UnparkAll(receivers);
}

}  // namespace weft::internal
