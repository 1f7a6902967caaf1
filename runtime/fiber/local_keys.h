// The keys of fiber-local variables. A key has an index in its low half, and
// above it how often that index has been given out. So keys are never equal,
// yet those in use have small indices, which seldom collide in a table.

#ifndef WEFT_RUNTIME_FIBER_LOCAL_KEYS_H_
#define WEFT_RUNTIME_FIBER_LOCAL_KEYS_H_

#include <cstdint>
#include <mutex>

namespace weft::internal {

// Guards what fiber-local variables share, and is held across a fork.
std::mutex& LocalsMutex() noexcept;

// These need LocalsMutex. Only the first allocates.
std::uint64_t TakeKey();
void ReleaseKey(std::uint64_t key) noexcept;
bool IsKeyInUse(std::uint64_t key) noexcept;

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_FIBER_LOCAL_KEYS_H_
