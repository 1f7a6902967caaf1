#include <windows.h>

#include <chrono>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include "conformance/runner/process.h"

namespace weft::conformance {
namespace {

// The arguments name files, so none holds a quote or ends in a backslash.
std::string CommandLine(const std::vector<std::string>& command) {
  std::string line;
  for (const std::string& argument : command) line += '"' + argument + "\" ";
  return line;
}

// A process that dies of an exception has its code as the exit code.
bool IsCrash(DWORD exit_code) {
  constexpr DWORD kFailFast = 0xC0000409;  // How the UCRT aborts.
  return exit_code >> 28 == 0xC && exit_code != kFailFast &&
         exit_code != EXCEPTION_ILLEGAL_INSTRUCTION;
}

Ending Await(HANDLE process, std::chrono::milliseconds timeout) {
  if (WaitForSingleObject(process, static_cast<DWORD>(timeout.count())) ==
      WAIT_TIMEOUT) {
    TerminateProcess(process, 1);
    WaitForSingleObject(process, INFINITE);
    return Ending::kTimedOut;
  }
  DWORD exit_code = 0;
  GetExitCodeProcess(process, &exit_code);
  return IsCrash(exit_code) ? Ending::kCrashed : Ending::kStopped;
}

}  // namespace

Ending RunProcess(const std::vector<std::string>& command,
                  const std::filesystem::path& log,
                  std::chrono::milliseconds timeout) {
  // The child inherits this, and so opens no dialog when it dies.
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);

  SECURITY_ATTRIBUTES inherited = {sizeof inherited, nullptr, TRUE};
  const HANDLE output =
      CreateFileW(log.c_str(), GENERIC_WRITE, FILE_SHARE_READ, &inherited,
                  CREATE_ALWAYS, FILE_ATTRIBUTE_NORMAL, nullptr);
  STARTUPINFOA startup = {};
  startup.cb = sizeof startup;
  startup.dwFlags = STARTF_USESTDHANDLES;
  startup.hStdOutput = startup.hStdError = output;
  PROCESS_INFORMATION child;
  const bool started =
      CreateProcessA(nullptr, CommandLine(command).data(), nullptr, nullptr,
                     TRUE, 0, nullptr, nullptr, &startup, &child);
  CloseHandle(output);
  if (!started) return Ending::kNotStarted;
  const Ending ending = Await(child.hProcess, timeout);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return ending;
}

void* OpenSharedLibrary(const std::filesystem::path& file, std::string& error) {
  // The libraries that it needs are looked for beside it.
  const HMODULE library =
      LoadLibraryExW(file.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (library == nullptr) {
    const int code = static_cast<int>(GetLastError());
    error = file.string() + ": " + std::system_category().message(code);
  }
  return library;
}

void* FindExport(void* library, const std::string& name) {
  return reinterpret_cast<void*>(
      GetProcAddress(static_cast<HMODULE>(library), name.c_str()));
}

}  // namespace weft::conformance
