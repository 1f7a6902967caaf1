// The stacks that each thread keeps at hand, and the calls that go through
// them.
//
// Nobody knows how deep a cached stack was used, since asking takes a system
// call. So a cache is bounded by the full size of its stacks.

#include "weft/internal/stack_cache.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <new>
#include <span>
#include <system_error>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/base/process.h"
#include "runtime/stack/os.h"
#include "runtime/stack/pages.h"
#include "runtime/stack/pool.h"
#include "runtime/stack/stack_index.h"
#include "weft/arch/attributes.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft {
namespace internal {

WEFT_DEFINE_THREAD_LOCAL(LatestStack*, weft_stack_cache, nullptr)

constinit std::atomic<bool> measuring = false;

namespace {

constexpr std::size_t kCacheBytes = 2 << 20;

// A cache's load is the total size of its stacks plus their number. Sizes are
// multiples of kCountLimit, so one addition keeps both, and they can be parted.
constexpr std::size_t kCountLimit = Stack::kMinimumSize / 4;
constexpr auto kLoads = [] {
  auto loads = kClassBytes;
  for (std::size_t i = kBorrowedClass + 1; i < kSizeClasses; ++i) ++loads[i];
  return loads;
}();

// Needs PoolMutex.
constinit struct Cache* first_cache = nullptr;

struct alignas(64) Cache : LatestStack, os::ThreadExitHook {
  static Cache* Peek() { return static_cast<Cache*>(ThreadCache()); }

  std::size_t Load() const { return load.load(std::memory_order_relaxed); }
  void SetLoad(std::size_t value) {
    load.store(value, std::memory_order_relaxed);
  }
  std::size_t Stacks() const { return Load() % kCountLimit; }
  std::size_t Room() const { return kCacheBytes - (Load() - Stacks()); }

  bool Fits(std::size_t size_class) const {
    return kLoads[size_class] < kCacheBytes + kCountLimit - Load();
  }

  void Push(StackRecord* stack) {
    SetLoad(Load() + kLoads[stack->size_class]);
    stack->next = std::exchange(chains[stack->size_class], stack);
  }

  StackRecord* Pop(std::size_t size_class) {
    SetLoad(Load() - kLoads[size_class]);
    return std::exchange(chains[size_class], chains[size_class]->next);
  }

  // Gives the chain `all` with every cached stack added.
  StackRecord* TakeAll(StackRecord* all) {
    if (StackRecord* stack = get()) {
      set(nullptr);
      stack->next = std::exchange(all, stack);
    }
    for (StackRecord*& chain : chains) {
      while (chain) {
        StackRecord* stack = std::exchange(chain, chain->next);
        stack->next = std::exchange(all, stack);
      }
    }
    SetLoad(0);
    return all;
  }

  std::atomic<std::size_t> load = 0;  // Other threads read it for statistics.
  StackRecord* chains[kSizeClasses] = {};
  Cache* next_cache = nullptr;
  Cache** cache_link = nullptr;
};

constinit thread_local bool thread_has_ended = false;

void CloseCache(os::ThreadExitHook* hook) noexcept {
  auto* cache = static_cast<Cache*>(hook);
  ThreadCache() = nullptr;
  thread_has_ended = true;
  {
    const std::lock_guard lock(PoolMutex());
    *cache->cache_link = cache->next_cache;
    if (cache->next_cache) cache->next_cache->cache_link = cache->cache_link;
  }
  GiveToPool(cache->TakeAll(nullptr));
  delete cache;
}

// Null if the thread cannot have one, and must use the pool directly.
WEFT_OPAQUE Cache* OpenCache() {
  if (Cache::Peek() || thread_has_ended) return Cache::Peek();
  auto* cache = new (std::nothrow) Cache{{}, {CloseCache, nullptr}};
  if (!cache || !os::AtThreadExit(cache)) {
    delete cache;
    return nullptr;
  }
  const std::lock_guard lock(PoolMutex());
  if (first_cache) first_cache->cache_link = &cache->next_cache;
  cache->next_cache = std::exchange(first_cache, cache);
  cache->cache_link = &first_cache;
  ThreadCache() = cache;
  return cache;
}

// The owner's use of its cache, which may be null.
class LockedCache {
 public:
  explicit LockedCache(Cache* cache)
      : cache_(cache), is_usable_(cache && cache->Lock()) {}
  LockedCache(const LockedCache&) = delete;
  LockedCache& operator=(const LockedCache&) = delete;
  ~LockedCache() {
    if (cache_) cache_->Unlock();
  }

  explicit operator bool() const { return is_usable_; }
  Cache* operator->() const { return cache_; }

 private:
  Cache* const cache_;
  const bool is_usable_;
};

// Empties the caches of all threads, except one whose owner is just using it.
StackRecord* TakeFromAllCaches() {
  StackRecord* all = nullptr;
  const std::lock_guard lock(PoolMutex());
  if (Cache* own = Cache::Peek()) all = own->TakeAll(all);
  bool has_claimed = false;
  for (Cache* cache = first_cache; cache; cache = cache->next_cache) {
    if (cache->get() || cache->Load() != 0) {
      has_claimed = cache->is_being_trimmed = true;
    }
  }
  if (!has_claimed) return all;
  // After this, each owner either is seen inside or will see the claim.
  const bool is_fenced = os::FenceAllThreads();
  for (Cache* cache = first_cache; cache; cache = cache->next_cache) {
    if (!cache->is_being_trimmed) continue;
    if (is_fenced && !cache->owner_is_inside) all = cache->TakeAll(all);
    cache->is_being_trimmed = false;
  }
  return all;
}

StackRecord* HandOut(StackRecord* stack) {
  stack->hibernation = nullptr;
  return stack;
}

// Gives one stack from the pool, and keeps a few more in the cache.
StackRecord* Refill(std::size_t size_class) {
  const LockedCache cache(OpenCache());
  // Half of the cache stays free for stacks that come back. Otherwise, with
  // several sizes in use, those would keep flushing it.
  const std::size_t room = cache ? cache->Room() : 0;
  const std::size_t spares =
      (room - std::min(room, kCacheBytes / 2)) / kClassBytes[size_class];
  std::error_code ignored;
  StackRecord* stack = TakeFromPool(size_class, 1 + spares, ignored);
  if (!stack || !stack->next) return stack;
  // They keep their order, so that stacks made in a row are neighbours.
  StackRecord* last = stack;
  while (last->next) {
    last = last->next;
    cache->SetLoad(cache->Load() + kLoads[size_class]);
  }
  last->next = std::exchange(cache->chains[size_class], stack->next);
  return stack;
}

WEFT_NOINLINE StackRecord* AcquireSlowly(std::size_t size_class,
                                         std::error_code& error) {
  StackRecord* stack = Refill(size_class);
  if (!stack) {
    // Idle stacks of other sizes may hold what ran out.
    TrimStackPool();
    stack = TakeFromPool(size_class, 1, error);
  }
  return stack ? HandOut(stack) : nullptr;
}

WEFT_ALWAYS_INLINE StackRecord* Acquire(std::size_t size_class,
                                        std::error_code& error) {
  if (const LockedCache cache(Cache::Peek());
      cache && cache->chains[size_class]) [[likely]] {
    return HandOut(cache->Pop(size_class));
  }
  return AcquireSlowly(size_class, error);
}

// Keeps `stack` in the cache, and gives the chain that must go to the pool.
WEFT_ALWAYS_INLINE StackRecord* Keep(Cache* own, StackRecord* stack) {
  const LockedCache cache(own);
  if (cache && Cache::Admits(*stack)) {
    StackRecord* const earlier = cache->get();
    cache->set(std::exchange(stack, earlier));
    if (!stack) return nullptr;
  }
  if (cache && cache->Fits(stack->size_class)) [[likely]] {
    cache->Push(stack);
    return nullptr;
  }
  stack->next = nullptr;
  return cache && kClassBytes[stack->size_class] <= kCacheBytes
             ? cache->TakeAll(stack)
             : stack;
}

WEFT_ALWAYS_INLINE void Release(StackRecord* stack) {
  Cache* const cache = Cache::Peek();
  if (StackRecord* excess = Keep(cache ? cache : OpenCache(), stack)) {
    GiveToPool(excess);
  }
}

WEFT_COLD WEFT_NOINLINE StackRecord* Refuse(StackError cause,
                                            std::error_code& error) {
  error = cause;
  return nullptr;
}

}  // namespace

StackRecord* AcquireEarlierStack(std::size_t size,
                                 std::error_code& error) noexcept {
  if (size == 0) return Refuse(StackError::kZeroSize, error);
  if (size > Stack::kMaximumSize) return Refuse(StackError::kTooLarge, error);
  return Acquire(SizeClassOf(size), error);
}

StackRecord* BorrowStack(std::span<std::byte> memory,
                         std::error_code& error) noexcept {
  if (!memory.data() || memory.size() < Stack::kMinimumMemory) {
    return Refuse(StackError::kMemoryTooSmall, error);
  }
  StackRecord* stack = Acquire(kBorrowedClass, error);
  if (stack) {
    stack->limit = memory.data();
    stack->top = memory.data() + memory.size();
    if (!AddToIndex(*stack)) {
      Release(stack);
      return Refuse(StackError::kMemory, error);
    }
  }
  return stack;
}

void ReleaseBesideLatest(StackRecord* stack) noexcept {
  if (stack->extension && !ReleaseExtensions(stack->extension)) return;
  if (stack->size_class == kBorrowedClass) RemoveFromIndex(*stack);
  EndUse(*stack);
  Release(stack);
}

}  // namespace internal

void TrimStackPool() noexcept {
  const internal::ErrnoSaver errno_saver;
  internal::GiveToPool(internal::TakeFromAllCaches());
  internal::TrimPool();
}

void SetStackMeasuring(bool on) noexcept { internal::measuring = on; }

StackPoolStatistics GetStackPoolStatistics() noexcept {
  const std::lock_guard lock(internal::PoolMutex());
  StackPoolStatistics statistics = internal::CountPool();
  for (const internal::Cache* cache = internal::first_cache; cache;
       cache = cache->next_cache) {
    // A stack on its way between two caches may be seen in both.
    const std::size_t cached = std::min(
        cache->Stacks() + (cache->get() ? 1 : 0), statistics.live_stacks);
    statistics.live_stacks -= cached;
    statistics.idle_stacks += cached;
  }
  return statistics;
}

}  // namespace weft
