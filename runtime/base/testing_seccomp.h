// Lets a test stand in for a sandbox.

#ifndef WEFT_RUNTIME_BASE_TESTING_SECCOMP_H_
#define WEFT_RUNTIME_BASE_TESTING_SECCOMP_H_

#include <linux/filter.h>
#include <linux/seccomp.h>  // IWYU pragma: export
#include <sys/prctl.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>

namespace weft::test {

// From now on, the calling thread and those that it starts get `action` in
// place of the system call `call`.
inline void FilterCall(std::uint32_t call, std::uint32_t action) {
  sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, action),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog program = {std::size(rules), rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    std::abort();
  }
}

}  // namespace weft::test

#endif  // WEFT_RUNTIME_BASE_TESTING_SECCOMP_H_
