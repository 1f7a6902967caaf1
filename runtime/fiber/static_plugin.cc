// A library with a copy of Weft of its own, for static_plugin_test.cc.

#include <utility>

#include "weft/fiber.h"
#include "weft/fiber_local.h"
#include "weft/generator.h"
#include "weft/stack.h"

// More than the room that the dynamic linker keeps for initial-exec variables.
thread_local char own_thread_local[16 << 10];

#pragma GCC visibility push(default)
extern "C" {

int PluginRun(void*) {
  weft::Fiber fiber([] {
    ++own_thread_local[0];
    weft::this_fiber::Suspend();
    ++own_thread_local[0];
  });
  while (!fiber.done()) fiber.Resume();
  return std::exchange(own_thread_local[0], 0);
}

int PluginSuspend(void*) { return weft::this_fiber::Suspend(), 0; }

int PluginReadLocal(void*) {
  static const weft::FiberLocal<int> local;
  return *local;
}

int PluginResume(void* fiber) {
  return static_cast<weft::Fiber*>(fiber)->Resume(), 0;
}

int PluginDestroy(void* stack) {
  return *static_cast<weft::Stack*>(stack) = {}, 0;
}

int PluginYield(void* yielder) {
  return (*static_cast<weft::Yielder<int>*>(yielder))(1), 0;
}
}
#pragma GCC visibility pop
