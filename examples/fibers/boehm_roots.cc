// Lets the Boehm collector find objects that only fibers hold.

#include <gc/gc.h>
#include <gc/gc_mark.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <span>
#include <vector>

#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/inspect.h"

namespace {

GC_push_other_roots_proc push_other_roots;

GC_stack_base thread_bottom;

void Push(const void* start, const void* end) {
  GC_push_all_eager(const_cast<void*>(start), const_cast<void*>(end));
}

// The collector calls this with the world stopped.
void PushFiberRoots() {
  if (push_other_roots) push_other_roots();
  weft::ForEachRootRange([](std::span<const std::byte> range) {
    Push(range.data(), range.data() + range.size());
  });
  weft::ForEachFiber([](const weft::FiberInfo& info) {
    if (info.thread_stack_pointer) {
      Push(info.thread_stack_pointer, thread_bottom.mem_base);
    }
  });
}

void SetBottom(GC_stack_base bottom) {
  GC_call_with_alloc_lock(
      [](void* base) -> void* {
        GC_set_stackbottom(nullptr, static_cast<GC_stack_base*>(base));
        return nullptr;
      },
      &bottom);
}

// The collector scans the stack that it runs on by itself, so it must be told
// when that is a fiber's. With this around each Resume, any allocation may
// collect.
void Resume(weft::Fiber& fiber) {
  GC_stack_base outer;
  GC_get_my_stackbottom(&outer);
  SetBottom({const_cast<std::byte*>(std::to_address(fiber.stack().end()))});
  fiber.Resume();
  SetBottom(outer);
}

constexpr int kFibers = 200;

// Weak references: the collector clears each when its object dies.
GC_hidden_pointer watched[kFibers];

std::ptrdiff_t Alive() {
  GC_gcollect();
  return std::ranges::count_if(watched, [](auto link) { return link != 0; });
}

int intact = 0;

[[gnu::noinline]] int* NewObject(int number) {
  auto* object = static_cast<int*>(GC_MALLOC(sizeof(int)));
  *object = number;
  watched[number] = GC_HIDE_POINTER(object);
  GC_general_register_disappearing_link(
      reinterpret_cast<void**>(&watched[number]), object);
  return object;
}

void HoldOnTheStack(int number) {
  const volatile int* object = NewObject(number);
  weft::this_fiber::Suspend();
  intact += *object == number;
}

const weft::FiberLocal<int*> current;

void HoldInAFiberLocal(int number) {
  *current = NewObject(number);
  weft::this_fiber::Suspend();
  intact += **current == number;
}

}  // namespace

int main() {
  GC_INIT();
  GC_get_my_stackbottom(&thread_bottom);
  push_other_roots = GC_get_push_other_roots();
  GC_set_push_other_roots(PushFiberRoots);

  std::vector<weft::Fiber> fibers;
  for (int number = 0; number < kFibers; ++number) {
    const auto hold = number % 3 == 0 ? HoldInAFiberLocal : HoldOnTheStack;
    Resume(fibers.emplace_back([=] { hold(number); }));
    if (number % 2 != 0) fibers.back().Hibernate();
  }
  std::ptrdiff_t while_suspended = 0;
  weft::Fiber collector([&] { while_suspended = Alive(); });
  Resume(collector);
  for (weft::Fiber& fiber : fibers) Resume(fiber);
  const std::ptrdiff_t afterwards = Alive();

  std::cout << while_suspended << " objects alive while their fibers wait, "
            << afterwards << " after they end\n";
  // A conservative collector may find a stray copy of a pointer or two.
  return while_suspended == kFibers && intact == kFibers && afterwards <= 2
             ? EXIT_SUCCESS
             : EXIT_FAILURE;
}
