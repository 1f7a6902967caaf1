// Enforces BTI on a program's own code from the start of main to its exit.
//
// The loader would do so for a program whose objects all have landing pads, but
// Debian 12's start-up files have none.

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

namespace {

// The first object that dl_iterate_phdr visits is the program.
int ProtectCode(dl_phdr_info* object, std::size_t /*size*/, void* protection) {
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X)) continue;
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    const std::uintptr_t excess = start % getpagesize();
    if (mprotect(reinterpret_cast<void*>(start - excess),
                 segment.p_memsz + excess,
                 *static_cast<int*>(protection)) != 0) {
      std::perror("cannot enforce BTI");
      std::abort();
    }
  }
  return 1;
}

void Protect(int protection) { dl_iterate_phdr(ProtectCode, &protection); }

}  // namespace

// NOLINTBEGIN: the linker's --wrap chooses these names.
extern "C" int __real_main(int argc, char** argv);

extern "C" int __wrap_main(int argc, char** argv) {
  Protect(PROT_READ | PROT_EXEC | PROT_BTI);
  std::atexit([] { Protect(PROT_READ | PROT_EXEC); });
  return __real_main(argc, argv);
}
// NOLINTEND
