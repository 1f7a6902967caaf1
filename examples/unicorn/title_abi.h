/* How the emulator links and starts the title. Valid as C and as C++. */

#ifndef WEFT_EXAMPLES_UNICORN_TITLE_ABI_H_
#define WEFT_EXAMPLES_UNICORN_TITLE_ABI_H_

#include <stdint.h>

/* NOLINTBEGIN: C. */

/* The title counts the primes below this. */
enum { kTitleRange = 20000 };

/* The pointers are the guest's, so the emulator reads them as 64-bit words. */
typedef struct TitleImport {
  const char* nid; /* Null in the last row. */
  void* slot;      /* Where the address of the import goes. */
} TitleImport;

typedef struct TitleHeader {
  const TitleImport* imports;
  uint64_t (*work)(uint64_t worker);
} TitleHeader;

/* NOLINTEND */

#endif /* WEFT_EXAMPLES_UNICORN_TITLE_ABI_H_ */
