// A library with a copy of Weft of its own, for static_plugin_test.cc.

#include <chrono>

#include "weft/blocking.h"
#include "weft/channel.h"
#include "weft/io.h"
#include "weft/scheduler.h"

#pragma GCC visibility push(default)
extern "C" {

void PluginReceive(void* channel) {
  static_cast<weft::Channel<int>*>(channel)->Receive();
}

void PluginSend(void* channel) {
  static_cast<weft::Channel<int>*>(channel)->Send(1);
}

void PluginSleep(void*) { weft::this_fiber::SleepFor(std::chrono::hours(1)); }

void PluginReschedule(void*) { weft::this_fiber::Reschedule(); }

void PluginRunBlocking(void*) {
  weft::RunBlocking([] {});
}

void PluginWaitReadable(void* descriptor) {
  static_cast<void>(weft::WaitReadable(*static_cast<int*>(descriptor)));
}
}
#pragma GCC visibility pop
