#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <string>
#include <thread>
#include <vector>

#include "conformance/runner/process.h"

extern "C" char** environ;

namespace weft::conformance {
namespace {

// Returns the process id, or 0.
pid_t Spawn(std::vector<std::string> command,
            const std::filesystem::path& log) {
  // Expected stops would each leave a core file.
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);

  // If this were inherited as ignored, no child would leave its status.
  std::signal(SIGCHLD, SIG_DFL);

  std::vector<char*> argv;
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  return error == 0 ? child : 0;
}

}  // namespace

Ending RunProcess(const std::vector<std::string>& command,
                  const std::filesystem::path& log,
                  std::chrono::milliseconds timeout) {
  const pid_t child = Spawn(command, log);
  if (child == 0) return Ending::kNotStarted;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > deadline) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      return Ending::kTimedOut;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (!WIFSIGNALED(status)) return Ending::kStopped;
  const int signal = WTERMSIG(status);
  return signal == SIGABRT || signal == SIGILL || signal == SIGTRAP
             ? Ending::kStopped
             : Ending::kCrashed;
}

void* OpenSharedLibrary(const std::filesystem::path& file, std::string& error) {
  void* const library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) error = dlerror();
  return library;
}

void* FindExport(void* library, const std::string& name) {
  return dlsym(library, name.c_str());
}

}  // namespace weft::conformance
