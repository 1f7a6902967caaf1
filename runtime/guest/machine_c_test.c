/* A Machine from C: a fiber starts in one, and returns to its thread in another
 * that has loaded the first one's state. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weft/sce_machine.h"

#define CHECK(condition)                           \
  if (!(condition)) {                              \
    printf("line %d: %s\n", __LINE__, #condition); \
    exit(1);                                       \
  }

enum { kFiber = 0x100, kName = 0x200, kStack = 0x800, kContext = 0x1000 };
enum { kEntry = 0x4000, kEntryReturn = 0x5000, kCallSite = 0x77 };

static unsigned char memory[0x2000];

static bool Read(void* host, uint64_t address, void* bytes, size_t size) {
  if (address > sizeof memory - size) return false;
  memcpy(bytes, (unsigned char*)host + address, size);
  return true;
}

static bool Write(void* host, uint64_t address, const void* bytes,
                  size_t size) {
  if (address > sizeof memory - size) return false;
  memcpy((unsigned char*)host + address, bytes, size);
  return true;
}

static void Call(WeftSceMachine* machine, const char* name,
                 WeftSceRegisters* cpu) {
  cpu->rsp -= 8;
  memory[cpu->rsp] = kCallSite;
  CHECK(weft_sce_machine_call(machine, 0, weft_sce_find_export(name), cpu)
            .outcome == WEFT_SCE_CONTINUE);
  CHECK(cpu->rax == 0);
}

int main(void) {
  const WeftSceMemory access = {memory, Read, Write};
  WeftSceMachine* first = weft_sce_machine_create(&access, kEntryReturn);
  WeftSceMachine* second = weft_sce_machine_create(&access, kEntryReturn);
  CHECK(first && second);
  memcpy(memory + kName, "job", sizeof "job");
  WeftSceRegisters cpu = {.rsp = kStack,
                          .rbx = 9,
                          .rdi = kFiber,
                          .rsi = kName,
                          .rdx = kEntry,
                          .rcx = 6,
                          .r8 = kContext,
                          .r9 = 0x800};
  Call(first, "_sceFiberInitializeImpl", &cpu);
  cpu.rsi = 7;
  cpu.rdx = 0;
  Call(first, "sceFiberRun", &cpu);
  CHECK(cpu.rip == kEntry && cpu.rdi == 6 && cpu.rsi == 7 && cpu.rsp % 16 == 8);

  const size_t size = weft_sce_machine_state_size(first);
  void* state = malloc(size);
  CHECK(weft_sce_machine_save(first, state, size - 1) != 0);
  CHECK(weft_sce_machine_save(first, state, size) == 0);
  weft_sce_machine_destroy(first);
  const int error = weft_sce_machine_load(second, state, size - 1);
  CHECK(strstr(weft_sce_state_error_message(error), "truncated"));
  CHECK(weft_sce_machine_load(second, state, size) == 0);
  free(state);

  WeftSceMachineFiber fiber;
  CHECK(weft_sce_machine_list(second, &fiber, 1) == 1);
  CHECK(strcmp(fiber.name, "job") == 0);
  CHECK(weft_sce_machine_running_fiber(second, 0) == kFiber);
  Call(second, "sceFiberReturnToThread", &cpu);
  CHECK(cpu.rip == kCallSite && cpu.rsp == kStack && cpu.rbx == 9);
  weft_sce_machine_destroy(second);
  return 0;
}
