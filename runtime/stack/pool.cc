#include "runtime/stack/pool.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <utility>

#include "runtime/base/errno_saver.h"
#include "runtime/base/no_destructor.h"
#include "runtime/base/process.h"
#include "runtime/stack/os.h"
#include "runtime/stack/slab.h"
#include "weft/arch/attributes.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft::internal {

constinit std::atomic<bool> measuring = false;

namespace {

constexpr std::size_t kMostWarmBytes = 4 << 20;
// A stack that went deeper keeps only its top page.
constexpr std::size_t kMostWarmDepth = 32 << 10;

// A slab with a free stack is on one of these lists, which are searched in
// order. A warm stack still has its pages, and a cold one has none.
enum SlabList { kWarm, kEmpty, kCold, kSlabLists };

void Push(StackRecord*& chain, StackRecord* stack) {
  stack->next = std::exchange(chain, stack);
}

StackRecord* Pop(StackRecord*& chain) {
  return std::exchange(chain, chain->next);
}

void Discard(StackRecord& stack, std::uint32_t kept_pages) {
  if (stack.touched_pages > kept_pages &&
      os::Discard(PagesOf(stack), kept_pages * os::PageBytes())) {
    stack.touched_pages = kept_pages;
    arch::Shrink(stack.extent(), stack.top - kept_pages * os::PageBytes());
  }
  stack.inherited = stack.touched_pages > 1;
}

// Learns how deep a stack was used, and frees the pages of a deep one.
void Inspect(StackRecord& stack, std::uint32_t faults) {
  const os::Pages pages = PagesOf(stack);
  const std::size_t page = os::PageBytes();
  const std::size_t most = measuring ? page : kMostWarmDepth;
  if (stack.inherited && (faults == 0 || stack.touched_at != faults)) {
    const auto [bytes, known_bytes] =
        os::EstimateTouched(pages, measuring ? 0 : most);
    // Discarding what is not known makes the estimate true.
    const bool is_true =
        known_bytes == pages.size() || os::Discard(pages, known_bytes);
    stack.touched_pages = (is_true ? bytes : pages.size()) / page;
    stack.touched_at = faults;
  }
  Discard(stack, stack.touched_pages * page > most ? 1 : stack.touched_pages);
}

class Pool {
 public:
  StackRecord* Take(std::size_t size_class, std::size_t most,
                    std::error_code& error) {
    StackRecord* chain = nullptr;
    // Beyond the first stack, only those that cost no system call.
    for (; most > 0; --most) {
      Slab* slab = FirstAvailable(size_class);
      if (chain && !(slab && (slab->usage.warm || slab->usage.cold))) break;
      if (!slab) slab = Grow(size_class, error);
      StackRecord* stack = slab ? Allocate(*slab, error) : nullptr;
      if (!stack) break;
      Push(chain, stack);
    }
    return chain;
  }

  void Give(StackRecord* stack) {
    Slab& slab = Slab::Of(*stack);
    if (warm_pages_ + stack->touched_pages > kMostWarmBytes / os::PageBytes()) {
      // Empty slabs too: unmapping one and guarding another costs less than
      // freeing the pages of each stack in it.
      Trim();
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
    DestroyEmptySlabs();
    CoolAll();
  }

  StackPoolStatistics Count() const {
    return {.live_stacks = used_stacks_,
            .idle_stacks = carved_stacks_ - used_stacks_,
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

  Slab* FirstAvailable(std::size_t size_class) {
    for (Slab* slab : classes_[size_class].lists) {
      if (slab) return slab;
    }
    return nullptr;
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

  StackRecord* Allocate(Slab& slab, std::error_code& error) {
    Slab::Usage& usage = slab.usage;
    const bool carves = !usage.warm && !usage.cold;
    StackRecord* stack = usage.warm   ? Pop(usage.warm)
                         : usage.cold ? Pop(usage.cold)
                                      : slab.Carve(error);
    if (!stack) return nullptr;
    if (HasStacks(slab)) {
      ++used_stacks_;
      if (carves) ++carved_stacks_;
    }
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
                                            : kCold;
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
      while (slab.usage.warm) {
        StackRecord* stack = Pop(slab.usage.warm);
        Discard(*stack, 0);
        // Locked pages cannot be freed, and no longer count against the bound.
        stack->touched_pages = stack->touched_at = 0;
        Push(slab.usage.cold, stack);
      }
      Relist(slab);
    };
    ForEachSlabOn(kWarm, cool);
    ForEachSlabOn(kEmpty, cool);
    warm_pages_ = 0;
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
    const std::size_t stacks = HasStacks(slab) ? slab.records().size() : 0;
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
  std::size_t empty_bytes_ = 0;
  std::size_t slabs_ = 0;
  std::size_t reserved_bytes_ = 0;
  std::size_t carved_stacks_ = 0;
  std::size_t used_stacks_ = 0;
};

constinit Pool pool;

// A child process counts its page faults from zero again. This is added to the
// count, so that it does not meet a value that a record has from the parent.
constinit std::atomic<std::uint32_t> fault_offset = 0;

void HoldPoolAcrossForks() {
  os::AroundFork([] { PoolMutex().lock(); }, [] { PoolMutex().unlock(); },
                 [] {
                   fault_offset += 0x9e37'79b9;
                   PoolMutex().unlock();
                 });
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
  const std::lock_guard lock(PoolMutex());
  return pool.Take(size_class, most, error);
}

void GiveToPool(StackRecord* chain) noexcept {
  const ErrnoSaver errno_saver;
  if (!chain) return;
  std::uint32_t faults = os::FaultCount();
  if (faults != 0) faults += fault_offset;
  for (StackRecord* stack = chain; stack; stack = stack->next) {
    if (stack->size_class != kBorrowedClass) Inspect(*stack, faults);
  }
  const std::lock_guard lock(PoolMutex());
  while (chain) pool.Give(Pop(chain));
}

void TrimPool() noexcept {
  const ErrnoSaver errno_saver;
  const std::lock_guard lock(PoolMutex());
  pool.Trim();
}

StackPoolStatistics CountPool() noexcept { return pool.Count(); }

}  // namespace weft::internal
