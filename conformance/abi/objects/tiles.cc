// A switch between two AMX instructions, and one in a function without AMX.

#include <immintrin.h>

#include "weft/arch/arch.h"

extern "C" __attribute__((target("amx-tile,amx-int8,avx512f"))) void WithTiles(
    void* frame, char* memory) {
  // What __tile_loadd does, which Clang 19 refuses under a target attribute.
  const _tile1024i tile =
      __builtin_ia32_tileloadd64_internal(16, 64, memory, 64);
  weft::arch::Switch<weft::arch::Fp::kKept>(frame, nullptr);
  __builtin_ia32_tilestored64_internal(16, 64, memory, 64, tile);
}

extern "C" void WithoutTiles(void* frame) {
  weft::arch::Switch<weft::arch::Fp::kKept>(frame, nullptr);
}
