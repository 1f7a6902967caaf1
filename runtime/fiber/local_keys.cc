#include "runtime/fiber/local_keys.h"

#include <bit>
#include <cstdint>
#include <mutex>
#include <vector>

#include "runtime/base/no_destructor.h"
#include "runtime/base/process.h"
#include "weft/arch/attributes.h"

namespace weft::internal {
namespace {

struct Keys {
  // The high half of each index's key, or of its next key if it is free.
  std::vector<std::uint32_t> generations;
  std::vector<std::uint32_t> free_indices;
};

Keys& AllKeys() {
  static NoDestructor<Keys> keys;
  return *keys;
}

std::uint32_t IndexOf(std::uint64_t key) {
  return static_cast<std::uint32_t>(key);
}

void HoldKeysAcrossForks() {
  const auto unlock = [] { LocalsMutex().unlock(); };
  os::AroundFork([] { LocalsMutex().lock(); }, unlock, unlock);
}
WEFT_RUN_AT_LOAD(HoldKeysAcrossForks);

}  // namespace

std::mutex& LocalsMutex() noexcept {
  static NoDestructor<std::mutex> mutex;
  return *mutex;
}

std::uint64_t TakeKey() {
  auto& [generations, free_indices] = AllKeys();
  if (free_indices.empty()) {
    // Room for every index, so that ReleaseKey need not allocate.
    free_indices.reserve(std::bit_ceil(generations.size() + 1));
    generations.push_back(1);
    free_indices.push_back(IndexOf(generations.size() - 1));
  }
  const std::uint32_t index = free_indices.back();
  free_indices.pop_back();
  return std::uint64_t{generations[index]} << 32 | index;
}

void ReleaseKey(std::uint64_t key) noexcept {
  auto& [generations, free_indices] = AllKeys();
  // An index whose generation has wrapped is never used again.
  if (++generations[IndexOf(key)] != 0) free_indices.push_back(IndexOf(key));
}

bool IsKeyInUse(std::uint64_t key) noexcept {
  return AllKeys().generations[IndexOf(key)] == key >> 32;
}

}  // namespace weft::internal
