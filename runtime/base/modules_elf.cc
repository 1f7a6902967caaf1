#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "runtime/base/modules.h"

namespace weft::internal::os {
namespace {

using Segment = ElfW(Phdr);

template <typename Visit>
void ForEachSegment(std::uint32_t type, Visit visit) {
  struct Search {
    std::uint32_t type;
    Visit& visit;
  } search = {type, visit};
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* argument) {
        auto& [type, visit] = *static_cast<Search*>(argument);
        for (const Segment& segment :
             std::span(module->dlpi_phdr, module->dlpi_phnum)) {
          if (segment.p_type != type) continue;
          visit(*module, module->dlpi_addr + segment.p_vaddr, segment);
        }
        return 0;
      },
      &search);
}

// How many modules the process has loaded so far.
std::size_t CountLoads() {
  std::size_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t, void* result) {
        *static_cast<std::size_t*>(result) = module->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

int AskCopy(const char* description, const void* argument) {
  std::int32_t distance;
  std::memcpy(&distance, description, sizeof distance);
  const auto function = reinterpret_cast<int (*)(const void*)>(
      reinterpret_cast<std::intptr_t>(description) + distance);
  return function(argument);
}

}  // namespace

void PinModule() noexcept {
  static const char marker = 0;
  const char* path = "";
  ForEachSegment(PT_LOAD, [&](const dl_phdr_info& module, std::uintptr_t start,
                              const Segment& segment) {
    if (reinterpret_cast<std::uintptr_t>(&marker) - start < segment.p_memsz) {
      path = module.dlpi_name;
    }
  });
  if (!path || !*path) return;  // The program itself.
  // Naming dlopen would make the linker warn about each static program.
  if (const auto open =
          reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_DEFAULT, "dlopen"))) {
    open(path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
}

int AskCopies(const void* argument) noexcept {
  static constexpr char kName[] = "Weft";
  // The search takes time for each module, so a copy that is alone remembers so
  // until another module is loaded.
  static constinit std::atomic<std::size_t> alone_at = SIZE_MAX;
  const std::size_t loads = CountLoads();
  if (loads == alone_at.load(std::memory_order_relaxed)) return 0;
  int copies = 0;
  int largest = 0;
  ForEachSegment(PT_NOTE, [&](const dl_phdr_info&, std::uintptr_t start,
                              const Segment& segment) {
    const std::size_t mask = std::max<std::size_t>(segment.p_align, 4) - 1;
    const auto* notes = reinterpret_cast<const char*>(start);
    for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      ElfW(Nhdr) note;
      std::memcpy(&note, notes + at, sizeof note);
      const std::size_t name = at + sizeof note;
      const std::size_t description = (name + note.n_namesz + mask) & ~mask;
      at = (description + note.n_descsz + mask) & ~mask;
      if (at <= segment.p_memsz && note.n_type == 1 &&
          note.n_namesz == sizeof kName &&
          std::memcmp(notes + name, kName, sizeof kName) == 0) {
        ++copies;
        largest = std::max(largest, AskCopy(notes + description, argument));
      }
    }
  });
  if (copies <= 1) alone_at.store(loads, std::memory_order_relaxed);
  return largest;
}

}  // namespace weft::internal::os
