#include "runtime/stack/pool.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/base/no_destructor.h"
#include "runtime/base/process.h"
#include "runtime/stack/idle_pages.h"
#include "runtime/stack/os.h"
#include "runtime/stack/slab.h"
#include "weft/arch/attributes.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft::internal {

namespace {

constexpr std::size_t kMostWarmBytes = 4 << 20;
constexpr std::size_t kMostDelayedBytes = 16 << 20;
constexpr std::size_t kManyStacks = 4096;
constexpr int kMostCarvingThreads = 8;

// A slab with a free stack is on one of these lists, which are searched in
// order. A warm stack still has its pages, and a cold one has none. A slab on
// the last list has neither, but has slots to carve.
enum SlabList { kWarm, kEmpty, kCold, kUncarved, kSlabLists };

void Push(StackRecord*& chain, StackRecord* stack) {
  stack->next = std::exchange(chain, stack);
}

StackRecord* Pop(StackRecord*& chain) {
  return std::exchange(chain, chain->next);
}

class Pool {
 public:
  // Some of the stacks may still have to be opened.
  StackRecord* Take(std::size_t size_class, std::size_t most,
                    std::error_code& error) {
    is_full_.store(false, std::memory_order_relaxed);
    // Carving ahead of need costs system calls, so it waits for a program that
    // has many stacks.
    const std::size_t most_if_carving = 1 + used_stacks_ / 64;
    StackRecord* chain = nullptr;
    StackRecord** end = &chain;
    for (std::size_t taken = 0; taken < most; ++taken) {
      Slab* slab = FirstAvailable(size_class);
      const bool carves = !(slab && (slab->usage.warm || slab->usage.cold));
      if (chain && (!slab || (carves && taken >= most_if_carving))) break;
      std::error_code failure;
      if (!slab) slab = Grow(size_class, failure);
      if (!slab) slab = classes_[size_class].lists[kUncarved];
      if (!slab) {
        error = failure;
        break;
      }
      // The pages that left no room for others are of no use to this size.
      if (!slab->usage.warm && HasStacks(*slab) && has_been_full_) CoolAll();
      *end = Allocate(*slab);
      end = &(*end)->next;
    }
    *end = nullptr;
    return chain;
  }

  // Whether a stack has found no room for its pages since the last Take. Those
  // that follow it need not be counted then. Needs no lock.
  bool is_full() const { return is_full_.load(std::memory_order_relaxed); }

  // Freeing pages interrupts the other threads, so stacks wait to lose theirs
  // together. Nobody has counted those pages, so they may be the stacks' full
  // size, and that is kept below what the live stacks take at the least. Gives
  // the stacks that cannot wait.
  StackRecord* Delay(StackRecord* chain) {
    while (chain) {
      delayed_bytes_ += kClassBytes[chain->size_class];
      if (HasStacks(Slab::Of(*chain))) ++delayed_stacks_;
      Push(delayed_, Pop(chain));
    }
    const std::size_t live_bytes =
        (used_stacks_ - delayed_stacks_) * os::PageBytes();
    return delayed_bytes_ > std::min(kMostDelayedBytes, live_bytes)
               ? TakeDelayed()
               : nullptr;
  }

  StackRecord* TakeDelayed() {
    delayed_bytes_ = delayed_stacks_ = 0;
    return std::exchange(delayed_, nullptr);
  }

  void Give(StackRecord* stack) {
    Slab& slab = Slab::Of(*stack);
    stack->next = nullptr;
    if (warm_pages_ + stack->touched_pages > kMostWarmBytes / os::PageBytes()) {
      is_full_ = has_been_full_ = true;
      FreePages(stack);
    }
    if (HasStacks(slab)) --used_stacks_;
    warm_pages_ += stack->touched_pages;
    Push(stack->touched_pages ? slab.usage.warm : slab.usage.cold, stack);
    if (--slab.usage.in_use == 0) {
      const std::size_t most = os::SpareAddressSpace();
      if (empty_bytes_ + Weight(slab) > most) DestroyEmptySlabs();
      empty_bytes_ += Weight(slab);
      if (Weight(slab) > most && Destroy(slab)) return;
    }
    Relist(slab);
  }

  void Trim() {
    StackRecord* delayed = TakeDelayed();
    FreePages(delayed);
    while (delayed) Give(Pop(delayed));
    DestroyEmptySlabs();
    CoolAll();
    ForEachSlabOn(kCold, [this](Slab& slab) {
      carved_stacks_ -= CarvedStacks(slab);
      slab.Close(std::exchange(slab.usage.cold, nullptr));
      carved_stacks_ += CarvedStacks(slab);
      Relist(slab);
    });
  }

  StackPoolStatistics Count() const {
    const std::size_t live = used_stacks_ - delayed_stacks_;
    return {.live_stacks = live,
            .idle_stacks = carved_stacks_ - live,
            .slabs = slabs_,
            .reserved_bytes = reserved_bytes_};
  }

 private:
  struct SizeClass {
    Slab* lists[kSlabLists];
    std::size_t slots;
  };

  // How much an empty slab counts against the bound on them. A slab of records
  // for borrowed stacks is small, but all resident, so it counts for more.
  static std::size_t Weight(const Slab& slab) {
    return std::max(slab.bytes(), slab.slots() * Stack::kMinimumSize);
  }

  static bool HasStacks(const Slab& slab) {
    return slab.size_class() != kBorrowedClass;
  }

  static std::size_t CarvedStacks(const Slab& slab) {
    return HasStacks(slab) ? slab.carved_stacks() : 0;
  }

  Slab* FirstAvailable(std::size_t size_class) {
    Slab* const* lists = classes_[size_class].lists;
    for (const SlabList list : {kWarm, kEmpty, kCold}) {
      if (lists[list]) return lists[list];
    }
    // In a large program each thread carves from a slab of its own. Threads
    // then share no page tables, and the stacks that one frees lie in rows.
    Slab* slab = lists[kUncarved];
    if (used_stacks_ < kManyStacks) return slab;
    for (int i = 0; slab && i < kMostCarvingThreads; ++i) {
      if (slab->usage.carver == std::this_thread::get_id()) break;
      slab = slab->usage.next_in_list;
    }
    return slab;
  }

  // Adds a slab that doubles the stacks of the class, up to a limit. It tries
  // smaller ones when address space is short.
  Slab* Grow(std::size_t size_class, std::error_code& error) {
    const std::size_t fitting =
        os::SpareAddressSpace() / 4 /
        std::max(Slab::SlotBytes(size_class), Stack::kMinimumSize);
    std::size_t slots =
        std::min({std::max<std::size_t>(classes_[size_class].slots, 8), fitting,
                  Slab::kMostSlots});
    std::error_code failure;
    Slab* slab = nullptr;
    do {
      slab = Slab::Create(size_class, std::max<std::size_t>(slots, 1), failure);
    } while (!slab && (slots /= 2) > 0);
    if (!slab) {
      error = failure;
      return nullptr;
    }
    classes_[size_class].slots += slab->slots();
    ++slabs_;
    reserved_bytes_ += slab->bytes();
    empty_bytes_ += Weight(*slab);
    Relist(*slab);
    return slab;
  }

  StackRecord* Allocate(Slab& slab) {
    Slab::Usage& usage = slab.usage;
    const bool carves = !usage.warm && !usage.cold;
    StackRecord* stack = usage.warm   ? Pop(usage.warm)
                         : usage.cold ? Pop(usage.cold)
                                      : &slab.Carve();
    if (HasStacks(slab)) {
      ++used_stacks_;
      if (carves) ++carved_stacks_;
    }
    if (carves) usage.carver = std::this_thread::get_id();
    warm_pages_ -= stack->touched_pages;
    if (usage.in_use++ == 0) empty_bytes_ -= Weight(slab);
    Relist(slab);
    return stack;
  }

  static void Unlist(Slab& slab) {
    Slab** link = std::exchange(slab.usage.list_link, nullptr);
    if (!link) return;
    *link = slab.usage.next_in_list;
    if (*link) (*link)->usage.list_link = link;
  }

  void Relist(Slab& slab) {
    Unlist(slab);
    Slab::Usage& usage = slab.usage;
    if (!usage.warm && !usage.cold && !slab.can_carve()) return;
    const SlabList list = usage.in_use == 0 ? kEmpty
                          : usage.warm      ? kWarm
                          : usage.cold      ? kCold
                                            : kUncarved;
    usage.list_link = &classes_[slab.size_class()].lists[list];
    usage.next_in_list = std::exchange(*usage.list_link, &slab);
    if (usage.next_in_list) {
      usage.next_in_list->usage.list_link = &usage.next_in_list;
    }
  }

  // `visit` may move or destroy the slab.
  template <typename Visit>
  void ForEachSlabOn(SlabList list, Visit visit) {
    for (SizeClass& size_class : classes_) {
      for (Slab* slab = size_class.lists[list]; slab;) {
        visit(*std::exchange(slab, slab->usage.next_in_list));
      }
    }
  }

  void CoolAll() {
    const auto cool = [this](Slab& slab) {
      FreePages(slab.usage.warm);
      while (slab.usage.warm) Push(slab.usage.cold, Pop(slab.usage.warm));
      Relist(slab);
    };
    ForEachSlabOn(kWarm, cool);
    ForEachSlabOn(kEmpty, cool);
    warm_pages_ = 0;
    is_full_ = has_been_full_ = false;
  }

  // The slab is empty. On failure it is left on no list.
  bool Destroy(Slab& slab) {
    std::size_t pages = 0;
    for (StackRecord* stack = slab.usage.warm; stack; stack = stack->next) {
      pages += stack->touched_pages;
    }
    const std::size_t weight = Weight(slab);
    const std::size_t slots = slab.slots();
    const std::size_t bytes = slab.bytes();
    const std::size_t stacks = CarvedStacks(slab);
    SizeClass& size_class = classes_[slab.size_class()];
    Unlist(slab);
    if (!Slab::TryDestroy(&slab)) return false;
    warm_pages_ -= pages;
    empty_bytes_ -= weight;
    size_class.slots -= slots;
    --slabs_;
    reserved_bytes_ -= bytes;
    carved_stacks_ -= stacks;
    return true;
  }

  void DestroyEmptySlabs() {
    ForEachSlabOn(kEmpty, [this](Slab& slab) {
      if (!Destroy(slab)) Relist(slab);
    });
  }

  SizeClass classes_[kSizeClasses] = {};
  std::size_t warm_pages_ = 0;
  std::atomic<bool> is_full_ = false;
  bool has_been_full_ = false;      // Since all stacks were last cooled.
  StackRecord* delayed_ = nullptr;  // To their slabs, these are still in use.
  std::size_t delayed_stacks_ = 0;
  std::size_t delayed_bytes_ = 0;
  std::size_t empty_bytes_ = 0;
  std::size_t slabs_ = 0;
  std::size_t reserved_bytes_ = 0;
  std::size_t carved_stacks_ = 0;
  std::size_t used_stacks_ = 0;
};

constinit Pool pool;

void HoldPoolAcrossForks() {
  const auto unlock = [] { PoolMutex().unlock(); };
  os::AroundFork([] { PoolMutex().lock(); }, unlock, unlock);
}
WEFT_RUN_AT_LOAD(HoldPoolAcrossForks);

}  // namespace

std::mutex& PoolMutex() noexcept {
  // Other threads may use stacks while the process ends.
  static weft::internal::NoDestructor<std::mutex> mutex;
  return *mutex;
}

StackRecord* TakeFromPool(std::size_t size_class, std::size_t most,
                          std::error_code& error) noexcept {
  const ErrnoSaver errno_saver;
  std::unique_lock lock(PoolMutex());
  StackRecord* chain = pool.Take(size_class, most, error);
  // Other threads make their guards meanwhile.
  lock.unlock();
  for (StackRecord** link = &chain; *link; link = &(*link)->next) {
    const std::error_code failure = Slab::Of(**link).Open(**link);
    if (!failure) continue;
    if (link == &chain) error = failure;
    lock.lock();
    while (*link) pool.Give(Pop(*link));
    break;
  }
  return chain;
}

void GiveToPool(StackRecord* chain) noexcept {
  const ErrnoSaver errno_saver;
  if (!chain) return;
  const bool is_full = pool.is_full();
  if (!is_full) CountPages(chain);
  std::unique_lock lock(PoolMutex());
  while (!is_full && chain) pool.Give(Pop(chain));
  chain = pool.Delay(chain);
  if (!chain) return;
  lock.unlock();
  FreePages(chain);
  lock.lock();
  while (chain) pool.Give(Pop(chain));
}

void TrimPool() noexcept {
  const ErrnoSaver errno_saver;
  const std::lock_guard lock(PoolMutex());
  pool.Trim();
}

StackPoolStatistics CountPool() noexcept { return pool.Count(); }

}  // namespace weft::internal
