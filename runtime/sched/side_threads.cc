#include "runtime/sched/side_threads.h"

#include <cerrno>
#include <mutex>
#include <system_error>
#include <utility>

#include "runtime/sched/os.h"
#include "runtime/sched/pool.h"
#include "runtime/sched/worker.h"
#include "weft/blocking.h"
#include "weft/internal/parking.h"

namespace weft::internal {
namespace {

// Opaque, because the task may have changed threads since it read errno.
WEFT_OPAQUE void SetErrno(int value) { errno = value; }

}  // namespace

SideThreads::~SideThreads() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  threads_.clear();
}

bool SideThreads::Submit(Call& call) {
  const std::lock_guard lock(mutex_);
  if (unfinished_ >= threads_.size() && threads_.size() < most_) {
    std::error_code error;
    auto thread = os::StartThread(
        [](void* self) { static_cast<SideThreads*>(self)->Serve(); }, this,
        error);
    if (thread) threads_.push_back(std::move(thread));
    if (threads_.empty()) return false;
  }
  ++unfinished_;
  calls_.PushBack(call);
  changed_.notify_one();
  return true;
}

void SideThreads::Serve() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return closing_ || !calls_.empty(); });
    if (calls_.empty()) return;
    auto& call = static_cast<Call&>(*calls_.ClaimOne());
    lock.unlock();
    errno = call.error_number;
    call.function(call.argument);
    call.error_number = errno;
    lock.lock();
    --unfinished_;
    Unpark(call);
  }
}

void RunBlocking(void (*function)(void*), void* argument) noexcept {
  SideThreads::Call call(function, argument);
  call.error_number = errno;
  if (!call.task || !Worker::Current()->pool().side_threads().Submit(call)) {
    return function(argument);
  }
  Take(BeginPark(call, "a blocking call"));
  SetErrno(call.error_number);
}

}  // namespace weft::internal
