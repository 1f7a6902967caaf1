// The C interface to stops, locks and channels.

#include "weft/sync.h"

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/c/limit.h"
#include "runtime/c/status.h"
#include "weft/c_scheduler.h"
#include "weft/channel.h"
#include "weft/weft.h"

struct weft_mutex : weft::Mutex {};
struct weft_condition : weft::ConditionVariable {};
struct weft_wait_group : weft::WaitGroup {};
struct weft_channel : weft::Channel<void*> {
  using Channel::Channel;
};

namespace {

using weft::internal::Create;
using weft::internal::FromC;
using weft::internal::StatusOf;

// For a call that can fail only by a null object.
template <typename Object, typename Function>
WEFT_ALWAYS_INLINE weft_status IfNotNull(Object* object, Function function) {
  if (!object) return WEFT_ERROR_NULL;
  function();
  return WEFT_OK;
}

weft_status Deliver(const weft::Received<void*>& received, void** value) {
  if (value && received.value) *value = *received.value;
  return StatusOf(received.status);
}

}  // namespace

weft_status weft_stop_create(weft_stop** stop) { return Create(stop); }

void weft_stop_destroy(weft_stop* stop) { delete stop; }

weft_status weft_stop_request(weft_stop* stop) {
  // A copy, since a waiter that this wakes may destroy `stop` at once.
  return IfNotNull(stop,
                   [&] { std::stop_source(stop->source).request_stop(); });
}

int weft_stop_requested(const weft_stop* stop) {
  return stop && stop->source.stop_requested();
}

weft_status weft_mutex_create(weft_mutex** mutex) { return Create(mutex); }

void weft_mutex_destroy(weft_mutex* mutex) { delete mutex; }

weft_status weft_mutex_lock(weft_mutex* mutex, const weft_limit* limit) {
  if (mutex && limit) return StatusOf(mutex->Lock(FromC(*limit)));
  return IfNotNull(mutex, [&] { mutex->lock(); });
}

weft_status weft_mutex_try_lock(weft_mutex* mutex) {
  if (!mutex) return WEFT_ERROR_NULL;
  return mutex->try_lock() ? WEFT_OK : WEFT_ERROR_TIMED_OUT;
}

weft_status weft_mutex_unlock(weft_mutex* mutex) {
  return IfNotNull(mutex, [&] { mutex->unlock(); });
}

weft_status weft_condition_create(weft_condition** condition) {
  return Create(condition);
}

void weft_condition_destroy(weft_condition* condition) { delete condition; }

weft_status weft_condition_wait(weft_condition* condition, weft_mutex* mutex,
                                const weft_limit* limit) {
  if (!condition || !mutex) return WEFT_ERROR_NULL;
  weft::Mutex& lock = *mutex;
  if (limit) return StatusOf(condition->Wait(lock, FromC(*limit)));
  condition->Wait(lock);
  return WEFT_OK;
}

weft_status weft_condition_notify_one(weft_condition* condition) {
  return IfNotNull(condition, [&] { condition->NotifyOne(); });
}

weft_status weft_condition_notify_all(weft_condition* condition) {
  return IfNotNull(condition, [&] { condition->NotifyAll(); });
}

weft_status weft_wait_group_create(weft_wait_group** group) {
  return Create(group);
}

void weft_wait_group_destroy(weft_wait_group* group) { delete group; }

weft_status weft_wait_group_add(weft_wait_group* group, ptrdiff_t count) {
  return IfNotNull(group, [&] { group->Add(count); });
}

weft_status weft_wait_group_wait(weft_wait_group* group,
                                 const weft_limit* limit) {
  if (group && limit) return StatusOf(group->Wait(FromC(*limit)));
  return IfNotNull(group, [&] { group->Wait(); });
}

weft_status weft_channel_create(size_t capacity, weft_channel** channel) {
  if (capacity > PTRDIFF_MAX / sizeof(void*) / 2) return WEFT_ERROR_INVALID;
  return Create(channel, capacity);
}

void weft_channel_destroy(weft_channel* channel) { delete channel; }

weft_status weft_channel_send(weft_channel* channel, void* value,
                              const weft_limit* limit) {
  if (!channel) return WEFT_ERROR_NULL;
  if (limit) return StatusOf(channel->Send(value, FromC(*limit)));
  return channel->Send(value) ? WEFT_OK : WEFT_ERROR_CLOSED;
}

weft_status weft_channel_try_send(weft_channel* channel, void* value) {
  return channel ? StatusOf(channel->TrySend(value)) : WEFT_ERROR_NULL;
}

weft_status weft_channel_receive(weft_channel* channel, void** value,
                                 const weft_limit* limit) {
  if (!channel) return WEFT_ERROR_NULL;
  if (limit) return Deliver(channel->Receive(FromC(*limit)), value);
  const std::optional<void*> received = channel->Receive();
  if (!received) return WEFT_ERROR_CLOSED;
  if (value) *value = *received;
  return WEFT_OK;
}

weft_status weft_channel_try_receive(weft_channel* channel, void** value) {
  return channel ? Deliver(channel->TryReceive(), value) : WEFT_ERROR_NULL;
}

weft_status weft_channel_close(weft_channel* channel) {
  return IfNotNull(channel, [&] { channel->Close(); });
}

size_t weft_channel_size(const weft_channel* channel) {
  return channel ? channel->size() : 0;
}
