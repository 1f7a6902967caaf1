// A wait that ends by calling a function, for coroutines and Task::WhenDone.

#ifndef WEFT_INTERNAL_CALLBACK_WAITER_H_
#define WEFT_INTERNAL_CALLBACK_WAITER_H_

#include "weft/internal/task_record.h"
#include "weft/internal/waiter.h"
#include "weft/wait_limit.h"

namespace weft::internal {

// It lives on the heap, and its callback may free it. Its limit is never
// reached, but makes claims atomic, so that its owner can withdraw it.
class CallbackWaiter : public Waiter, public CachedAllocation {
 protected:
  explicit CallbackWaiter(Callback on_end) noexcept
      : Waiter(&endless_, on_end) {}

 private:
  const WaitLimit endless_;
};

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_CALLBACK_WAITER_H_
