// Win32's chain of exception handlers belongs to the stack. Wine does not check
// the chain as Windows's overwrite protection (SEHOP) does, so these tests do.

#include <windows.h>

#include <csetjmp>
#include <cstddef>
#include <cstdint>

#include "conformance/abi/harness.h"
#include "conformance/abi/pair.h"
#include "weft/arch/arch.h"

namespace weft::abi {
namespace {

constexpr DWORD kCode = 0xe000'0077;

struct Record {
  const Record* next;
  EXCEPTION_DISPOSITION (*handler)(EXCEPTION_RECORD*, Record*, CONTEXT*, void*);
};

const auto* const kEnd = reinterpret_cast<const Record*>(~std::uintptr_t{0});

const Record* Newest() {
  const Record* record;
  asm volatile("movl %%fs:0, %0" : "=r"(record));
  return record;
}

void SetNewest(const Record* record) {
  asm volatile("movl %0, %%fs:0" : : "r"(record) : "memory");
}

const Record* Oldest() {
  const Record* record = Newest();
  while (record->next != kEnd) record = record->next;
  return record;
}

struct Bounds {
  static Bounds Current() {
    Bounds bounds;
    asm volatile("movl %%fs:4, %0\nmovl %%fs:8, %1"
                 : "=r"(bounds.base), "=r"(bounds.limit));
    ULONG_PTR high;
    GetCurrentThreadStackLimits(&bounds.deallocation, &high);
    SetThreadStackGuarantee(&bounds.guarantee);  // Zero only asks.
    return bounds;
  }
  bool operator==(const Bounds&) const = default;

  std::uintptr_t base;
  std::uintptr_t limit;
  ULONG_PTR deallocation;
  ULONG guarantee = 0;
};

// Counts the exceptions that it sees, and dismisses them, like a __try block.
struct Handler : Record {
  Handler() : Record{Newest(), Count} { SetNewest(this); }
  ~Handler() { SetNewest(next); }

  static EXCEPTION_DISPOSITION Count(EXCEPTION_RECORD* exception, Record* self,
                                     CONTEXT* /*context*/, void* /*unused*/) {
    if (exception->ExceptionCode != kCode) return ExceptionContinueSearch;
    ++static_cast<Handler*>(self)->seen;
    return ExceptionContinueExecution;
  }

  int seen = 0;
};

void Raise() { RaiseException(kCode, 0, 0, nullptr); }

const auto kThreadsFinalHandler = Oldest()->handler;

void CheckChainAsSehopDoes() {
  const Bounds bounds = Bounds::Current();
  std::uintptr_t lowest = bounds.limit;
  ABI_CHECK(Newest() != kEnd);
  for (const Record* record = Newest(); record != kEnd; record = record->next) {
    const auto address = reinterpret_cast<std::uintptr_t>(record);
    const auto handler = reinterpret_cast<std::uintptr_t>(record->handler);
    ABI_CHECK(address >= lowest && address % 4 == 0);
    ABI_CHECK(address + sizeof(Record) < bounds.base);
    ABI_CHECK(handler < bounds.limit || handler >= bounds.base);
    lowest = address + sizeof(Record);
  }
  ABI_CHECK(Oldest()->handler == kThreadsFinalHandler);
}

ABI_TEST(EachContextHasItsOwnHandlers) {
  ForEachMixture([](Forms forms) {
    Pair pair(forms, [](Pair& self) {
      const Handler own;
      for (int round = 1;; ++round) {
        CheckChainAsSehopDoes();
        Raise();
        ABI_CHECK(own.seen == round);
        self.ToMain();
      }
    });
    const Handler own;
    for (int round = 1; round <= 2; ++round) {
      pair.ToPeer();
      ABI_CHECK(Newest() == &own);
      Raise();
      ABI_CHECK(own.seen == round);
    }
  });
}

ABI_TEST(TheTebDescribesTheRunningStack) {
  ForEachMixture([](Forms forms) {
    static Bounds inside;
    Pair pair(forms, [](Pair& self) {
      inside = Bounds::Current();
      self.ToMain();
    });
    ULONG guarantee = 0x5000;  // Unlike that of a stack with no guard.
    SetThreadStackGuarantee(&guarantee);
    const Bounds own = Bounds::Current();
    const auto limit = reinterpret_cast<std::uintptr_t>(pair.stack.limit);
    const auto top = reinterpret_cast<std::uintptr_t>(pair.stack.top);
    for (int round = 0; round < 2; ++round) {
      pair.ToPeer();
      ABI_CHECK((inside == Bounds{top, limit, limit, 0}));
      ABI_CHECK(Bounds::Current() == own);
    }
  });
}

ABI_TEST(CallOnStackStartsAChain) {
  const Handler outer;
  const Bounds own = Bounds::Current();
  arch::CallOnStack(
      FreshStack(), [](void*) { CheckChainAsSehopDoes(); }, nullptr);
  ABI_CHECK(Newest() == &outer && Bounds::Current() == own);
}

ABI_TEST(AnUnhandledExceptionReachesTheFilterAndNotTheResumer) {
  static int filtered;
  filtered = 0;
  const auto previous =
      SetUnhandledExceptionFilter([](EXCEPTION_POINTERS*) WINAPI -> LONG {
        ++filtered;
        return EXCEPTION_CONTINUE_EXECUTION;
      });
  Pair pair({Form::kInline, Form::kInline}, [](Pair& self) {
    Raise();
    self.ToMain();
  });
  const Handler resumers;
  pair.ToPeer();
  SetUnhandledExceptionFilter(previous);
  ABI_CHECK(filtered == 1 && resumers.seen == 0);
}

// As a guest fiber with no context of its own does.
ABI_TEST(AContextBelowASuspendedFrameContinuesItsChain) {
  const Handler outer;
  Pair pair({Form::kInline, Form::kInline}, [](Pair& self) {
    void* const main = Take(&self.main.frame);
    const arch::Entry entry = [](void* /*data*/, void* /*from*/, void* parent) {
      CheckChainAsSehopDoes();
      Raise();
      arch::Leave<arch::Fp::kKept>(parent, nullptr);
    };
    void* const below = arch::Prime(
        arch::internal::ExtentBelow(main, static_cast<std::byte*>(main)), entry,
        main, arch::kDefaultFpControl, nullptr);
    arch::Leave<arch::Fp::kKept>(below, nullptr);
  });
  pair.ToPeer();
  ABI_CHECK(outer.seen == 1);
}

// The C library unwinds the chain down to the record that setjmp saw.
ABI_TEST(LongjmpWorksWithinAContext) {
  Pair pair({Form::kInline, Form::kInline}, [](Pair& self) {
    static std::jmp_buf target;
    const Record* const volatile before = Newest();
    if (setjmp(target) == 0) {
      const Handler skipped;
      std::longjmp(target, 1);
    }
    ABI_CHECK(Newest() == before);
    self.ToMain();
  });
  pair.ToPeer();
}

}  // namespace
}  // namespace weft::abi
