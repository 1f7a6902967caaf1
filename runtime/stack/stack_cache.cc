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

#include "runtime/base/process.h"
#include "runtime/stack/borrowed_tops.h"
#include "runtime/stack/os.h"
#include "runtime/stack/pool.h"
#include "runtime/stack/stack_index.h"
#include "weft/arch/attributes.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft {
namespace internal {

WEFT_DEFINE_THREAD_LOCAL(LatestStack*, weft_stack_cache, nullptr)

namespace {

constexpr std::size_t kCacheBytes = 2 << 20;
// The index of an extra chain, for stacks of any class that must be wiped
// before they are used again.
constexpr std::size_t kUnwiped = kSizeClasses;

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

  void Push(std::size_t size_class, std::size_t chain, StackRecord* stack) {
    SetLoad(Load() + kLoads[size_class]);
    stack->next = std::exchange(chains[chain], stack);
  }

  StackRecord* Pop(std::size_t size_class) {
    SetLoad(Load() - kLoads[size_class]);
    return std::exchange(chains[size_class], chains[size_class]->next);
  }

  // Gives every cached stack to the pool, along with the chain `all`.
  void Flush(StackRecord* all) {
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
    GiveToPool(all);
  }

  std::atomic<std::size_t> load = 0;  // Other threads read it for statistics.
  StackRecord* chains[kSizeClasses + 1] = {};
  Cache* next_cache = nullptr;
  Cache** cache_link = nullptr;
};

constinit thread_local bool thread_has_ended = false;

void CloseCache(os::ThreadExitHook* hook) noexcept {
  auto* cache = static_cast<Cache*>(hook);
  ThreadCache() = nullptr;
  thread_has_ended = true;
  cache->Flush(nullptr);
  {
    const std::lock_guard lock(PoolMutex());
    *cache->cache_link = cache->next_cache;
    if (cache->next_cache) cache->next_cache->cache_link = cache->cache_link;
  }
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

StackRecord* HandOut(StackRecord* stack) {
  stack->hibernation = nullptr;
  return stack;
}

WEFT_NOINLINE StackRecord* AcquireSlowly(std::size_t size_class,
                                         std::error_code& error) {
  Cache* cache = OpenCache();
  const std::size_t spares =
      cache ? std::min(cache->Room(), kCacheBytes / 2) / kClassBytes[size_class]
            : 0;
  std::error_code failure;
  StackRecord* stack = TakeFromPool(size_class, 1 + spares, failure);
  if (!stack) {
    // Idle stacks of other sizes may hold what ran out.
    TrimStackPool();
    stack = TakeFromPool(size_class, 1, error);
    if (!stack) return nullptr;
  }
  for (StackRecord* spare = stack->next; spare;) {
    cache->Push(size_class, size_class, std::exchange(spare, spare->next));
  }
  return HandOut(stack);
}

WEFT_ALWAYS_INLINE StackRecord* Acquire(std::size_t size_class,
                                        std::error_code& error) {
  Cache* cache = Cache::Peek();
  if (!cache || !cache->chains[size_class]) [[unlikely]] {
    return AcquireSlowly(size_class, error);
  }
  return HandOut(cache->Pop(size_class));
}

WEFT_NOINLINE void ReleaseSlowly(StackRecord* stack) {
  Cache* cache = OpenCache();
  const std::size_t size_class = stack->size_class;
  stack->next = nullptr;
  if (!cache || kClassBytes[size_class] > kCacheBytes) {
    GiveToPool(stack);
  } else if (cache->Fits(size_class)) {
    cache->Push(size_class, measuring ? kUnwiped : size_class, stack);
  } else {
    cache->Flush(stack);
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
    stack->inherited = true;
    if (!AddToIndex(*stack)) {
      ReleaseSlowly(stack);
      return Refuse(StackError::kMemory, error);
    }
    borrowed_tops.Add(stack->top);
  }
  return stack;
}

void ReleaseBesideLatest(StackRecord* stack) noexcept {
  if (stack->extension && !ReleaseExtensions(stack->extension)) return;
  if (stack->size_class == kBorrowedClass) {
    borrowed_tops.Remove(stack->top);
    RemoveFromIndex(*stack);
  }
  Cache* cache = Cache::Peek();
  if (!cache || measuring.load(std::memory_order_relaxed)) [[unlikely]] {
    return ReleaseSlowly(stack);
  }
  if (StackRecord* earlier = cache->get(); earlier && Cache::Admits(*stack)) {
    cache->set(std::exchange(stack, earlier));
  }
  if (!cache->Fits(stack->size_class)) [[unlikely]] {
    return ReleaseSlowly(stack);
  }
  cache->Push(stack->size_class, stack->size_class, stack);
}

}  // namespace internal

void TrimStackPool() noexcept {
  if (internal::Cache* cache = internal::Cache::Peek()) cache->Flush(nullptr);
  internal::TrimPool();
}

void SetStackMeasuring(bool on) noexcept {
  if (!internal::measuring.exchange(on) && on) TrimStackPool();
}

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
