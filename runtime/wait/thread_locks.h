// How the lock check tells the scheduler about locks that belong to a thread.

#ifndef WEFT_RUNTIME_WAIT_THREAD_LOCKS_H_
#define WEFT_RUNTIME_WAIT_THREAD_LOCKS_H_

#include "weft/arch/attributes.h"

namespace weft::internal {

enum class ThreadLock { kMutex, kSharedMutex, kOnce, kStatic };

}  // namespace weft::internal

// Says that the calling thread has taken such a lock (1) or released it (-1).
extern "C" WEFT_API void weft_count_thread_lock(weft::internal::ThreadLock kind,
                                                int change) noexcept;

#endif  // WEFT_RUNTIME_WAIT_THREAD_LOCKS_H_
