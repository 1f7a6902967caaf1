// Runs code that may be stopped by the CPU.

#ifndef WEFT_CONFORMANCE_ABI_AARCH64_CHILD_H_
#define WEFT_CONFORMANCE_ABI_AARCH64_CHILD_H_

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <initializer_list>

#include "conformance/abi/harness.h"

namespace weft::abi {

// Gives the signal that ends `function`, or 0. A failed check gives 1.
inline int SignalThatEnds(void (*function)()) {
  const pid_t child = fork();
  if (child == 0) {
    for (const int signal : {SIGILL, SIGSEGV}) std::signal(signal, _exit);
    function();
    _exit(0);
  }
  int status = 0;
  ABI_CHECK(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status);
}

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_AARCH64_CHILD_H_
