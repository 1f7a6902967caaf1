// Runs the library's own code under Relacy, which chooses the order of threads
// and lets a load see any value that the C++ memory model allows.
//
// The code is compiled unchanged with -fsanitize=thread. That turns each access
// to memory into a call, which weak_memory.cc hands to Relacy in the place of
// ThreadSanitizer. Relacy then reports a data race, a deadlock, a thread that
// spins for ever, or an Expect that fails.
//
// A scenario is a class. Each execution constructs one, calls Run(0) to Run(3)
// on four threads, and then calls Check().

#ifndef WEFT_CONFORMANCE_SCHEDULING_WEAK_MEMORY_H_
#define WEFT_CONFORMANCE_SCHEDULING_WEAK_MEMORY_H_

#include <cstddef>
#include <new>

namespace weft::weak_memory {

inline constexpr int kThreads = 4;

void Expect(bool condition, const char* file = __builtin_FILE(),
            int line = __builtin_LINE());
// A number below `count`, which differs between executions.
unsigned Choose(unsigned count);
// For a loop that waits for another thread.
void Yield();
// As Linux's membarrier does.
void FenceAllThreads();

// Whether this run is to do without the protection of that number.
bool IsRemoved(int protection);

struct Scenario {
  const char* name;
  void (*begin)();
  void (*run)(int thread);
  void (*end)();
};
bool Add(const Scenario& scenario);

template <typename T>
bool Add(const char* name) {
  alignas(T) static std::byte memory[sizeof(T)];
  static T* object;
  return Add({name, [] { object = new (memory) T; },
              [](int thread) { object->Run(thread); },
              [] {
                object->Check();
                object->~T();
              }});
}

// Writes to an object's memory, as its next user would. That is a data race
// unless all other threads are known to have finished with it.
template <typename T>
void Reuse(T& object) {
  auto* bytes = reinterpret_cast<volatile char*>(&object);
  for (std::size_t i = 0; i < sizeof object; ++i) bytes[i] = bytes[i];
}

}  // namespace weft::weak_memory

#endif  // WEFT_CONFORMANCE_SCHEDULING_WEAK_MEMORY_H_
