#include "conformance/runner/isolation.h"

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "conformance/interpreter/interpreter.h"
#include "conformance/interpreter/library.h"
#include "conformance/interpreter/on_machine.h"
#include "conformance/interpreter/on_weft.h"
#include "conformance/runner/options.h"
#include "conformance/runner/process.h"
#include "conformance/script/parser.h"
#include "conformance/script/printer.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"

namespace weft::conformance {
namespace {

namespace fs = std::filesystem;

constexpr char kScriptFile[] = "script.weft";
constexpr char kLogFile[] = "log";
// The bytes of each outcome. It exists once the library has loaded.
constexpr char kOutcomesFile[] = "outcomes";

// Empty if none can be made.
fs::path MakeScratchFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  while (!error) {
    const fs::path folder =
        parent / ("weft-conformance-" + std::to_string(std::random_device()()));
    if (!fs::create_directory(folder, error)) continue;
    // Nobody else may swap the script.
    fs::permissions(folder, fs::perms::owner_all, error);
    return folder;
  }
  return {};
}

std::string ReadStartOf(const fs::path& file) {
  std::string text(64 << 10, '\0');
  std::ifstream stream(file);
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  text.resize(static_cast<size_t>(stream.gcount()));
  return text;
}

Outcome::Kind KindOf(Ending ending) {
  if (ending == Ending::kTimedOut) return Outcome::Kind::kHangs;
  return ending == Ending::kCrashed ? Outcome::Kind::kCrashes
                                    : Outcome::Kind::kStops;
}

[[noreturn]] void GiveUp(const std::string& error) {
  std::fprintf(stderr, "%s\n", error.c_str());
  std::exit(kBadInput);
}

Library LoadImplementation(const std::string& file) {
  std::string error;
  void* const handle = OpenSharedLibrary(fs::absolute(file), error);
  if (handle == nullptr) GiveUp(error);
  const Library library(
      [=](const std::string& name) { return FindExport(handle, name); });
  if (!library.CanMake(Verb::kRun)) {
    GiveUp(file + " does not export sceFiberRun");
  }
  return library;
}

}  // namespace

Isolation::Isolation(std::string program, const Options& options)
    : timeout_(std::chrono::seconds(
          options.timeout_seconds.value_or(kDefaultTimeoutSeconds))),
      folder_(MakeScratchFolder()) {
  command_ = {std::move(program), "--child=" + folder_.string()};
  if (options.machine) command_.emplace_back("--machine");
  if (!options.implementation.empty()) {
    command_.push_back("--implementation=" + options.implementation);
  }
}

Isolation::~Isolation() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

bool Isolation::Run(const Script& script, Trace& trace) {
  if (folder_.empty()) {
    output_ = "cannot make a folder for temporary files\n";
    return false;
  }
  fs::remove(folder_ / kOutcomesFile);
  std::ofstream(folder_ / kScriptFile, std::ios::binary) << PrintScript(script);
  const Ending ending = RunProcess(command_, folder_ / kLogFile, timeout_);
  output_ = ReadStartOf(folder_ / kLogFile);
  std::ifstream outcomes(folder_ / kOutcomesFile, std::ios::binary);
  if (!outcomes && ending != Ending::kTimedOut) {
    if (!output_.empty()) return false;
    output_ = ending == Ending::kNotStarted
                  ? "cannot start " + command_[0] + "\n"
                  : "the library did not finish loading\n";
    return false;
  }
  while (!trace.passed()) {
    Outcome outcome;
    if (!outcomes.read(reinterpret_cast<char*>(&outcome), sizeof outcome)) {
      outcome = {.kind = KindOf(ending)};
    }
    if (!trace.Add(outcome)) break;
  }
  return true;
}

void RunAsChild(const Options& options) {
  const fs::path folder = options.child_folder;
  const std::string& implementation = options.implementation;
  std::string error;
  const std::optional<Script> script =
      LoadScript((folder / kScriptFile).string(), error);
  if (!script) GiveUp(error);
  const Library library = implementation.empty()
                              ? WeftLibrary()
                              : LoadImplementation(implementation);
  std::ofstream outcomes(folder / kOutcomesFile, std::ios::binary);
  Trace trace(*script);
  const Listener listener = [&](const Outcome& outcome) {
    outcomes.write(reinterpret_cast<const char*>(&outcome), sizeof outcome);
    outcomes.flush();
    // The library may be in no state to be cleaned up.
    if (!trace.Add(outcome) || trace.passed()) {
      std::fflush(stdout);
      std::_Exit(0);
    }
    return true;
  };
  if (options.machine) {
    RunOnMachine(*script, listener);
  } else if (implementation.empty()) {
    RunOnWeft(*script, listener);
  } else {
    Interpret(*script, library, listener);
  }
  std::abort();  // The listener has ended the process.
}

}  // namespace weft::conformance
