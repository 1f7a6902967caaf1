// The conformance runner. docs/conformance.md is its manual.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "conformance/interpreter/on_weft.h"
#include "conformance/model/generator.h"
#include "conformance/model/model.h"
#include "conformance/runner/isolation.h"
#include "conformance/runner/options.h"
#include "conformance/runner/pass_table.h"
#include "conformance/script/parser.h"
#include "conformance/script/printer.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"
#include "conformance/scripts/corpus.h"

namespace weft::conformance {
namespace {

namespace fs = std::filesystem;

struct NamedScript {
  std::string file;
  Script script;
};

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

class Runner {
 public:
  Runner(std::string program, Options options)
      : program_(std::move(program)), options_(std::move(options)) {}

  int Main() {
    if (options_.generate) {
      std::fputs(PrintScript(Generate(options_.seed)).c_str(), stdout);
      return 0;
    }
    if (options_.random_scripts != 0) return CompareOnRandomScripts();
    const bool one = options_.paths.size() == 1 && !IsFolder(options_.paths[0]);
    if (options_.mermaid && !one) Refuse("--mermaid takes one script");
    const std::vector<NamedScript> scripts = Load();
    return one ? PrintTrace(scripts[0]) : PrintTable(scripts);
  }

 private:
  [[noreturn]] void Refuse(const std::string& error) {
    std::fprintf(stderr, "%s%s", error.c_str(),
                 error.ends_with('\n') ? "" : "\n");
    isolation_.reset();
    std::exit(kBadInput);
  }

  std::vector<std::string> FindScripts(const std::string& path) {
    if (!IsFolder(path)) return {path};
    std::vector<std::string> files;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(path, error);
         !error && entry != end(entry); entry.increment(error)) {
      if (entry->path().extension() != ".weft") continue;
      files.push_back(entry->path().generic_string());
    }
    if (error) Refuse(path + ": " + error.message());
    if (files.empty()) Refuse(path + ": the folder has no .weft file");
    std::sort(files.begin(), files.end());
    return files;
  }

  std::vector<NamedScript> Load() {
    std::vector<NamedScript> scripts;
    std::string error;
    const auto add = [&](std::string file, std::optional<Script> script) {
      if (!script) Refuse(error);
      scripts.push_back({std::move(file), std::move(*script)});
    };
    for (const std::string& path : options_.paths) {
      for (const std::string& file : FindScripts(path)) {
        add(file, LoadScript(file, error));
      }
    }
    if (!options_.paths.empty()) return scripts;
    for (const auto& [file, text] : kCorpus) {
      add(std::string(file), ParseScript(file, text, error));
    }
    return scripts;
  }

  bool CanRun(const Script& script) const {
    return !script.needs_x86_64 || PlatformFeatures().x86_64 || options_.model;
  }

  // Weft can run in this process, where a debugger sees it.
  void Run(const Script& script, Trace& trace, bool isolate) {
    if (options_.model) return RunOnModel(script, trace);
    if (!isolate && options_.implementation.empty()) {
      return RunOnWeft(script, trace);
    }
    if (!isolation_) {
      isolation_.emplace(program_, options_.implementation,
                         std::chrono::seconds(options_.timeout_seconds));
    }
    if (!isolation_->Run(script, trace)) Refuse(isolation_->output());
  }

  int PrintTrace(const NamedScript& named) {
    if (!CanRun(named.script)) Refuse(named.file + ": needs x86-64");
    Trace trace(named.script, stdout,
                options_.mermaid ? TraceStyle::kMermaid : TraceStyle::kText);
    Run(named.script, trace, /*isolate=*/false);
    if (isolation_) std::fputs(isolation_->output().c_str(), stderr);
    return trace.Conclude(named.file);
  }

  int PrintTable(const std::vector<NamedScript>& scripts) {
    PassTable table;
    for (const auto& [file, script] : scripts) {
      if (!CanRun(script)) {
        table.Skip(file, script, "needs x86-64");
        continue;
      }
      Trace trace(script);
      Run(script, trace, /*isolate=*/true);
      table.Add(file, script, trace);
    }
    return table.Conclude();
  }

  Script Generate(uint64_t seed) const {
    return GenerateScript(seed, options_.steps, PlatformFeatures());
  }

  int CompareOnRandomScripts() {
    std::string mismatch;
    const auto fails = [&](const Script& script) {
      Trace trace(script);
      Run(script, trace, /*isolate=*/false);
      if (!trace.passed()) mismatch = trace.mismatch();
      return !trace.passed();
    };
    for (uint64_t i = 0; i < options_.random_scripts; ++i) {
      const Script script = Generate(options_.seed + i);
      if (!fails(script)) continue;
      const std::string shrunk = PrintScript(ShrinkScript(script, fails));
      std::printf("%s# Step %s\n", shrunk.c_str(), mismatch.c_str());
      return 1;
    }
    std::printf("%s random scripts agree with the model\n",
                std::to_string(options_.random_scripts).c_str());
    return 0;
  }

  std::string program_;
  Options options_;
  std::optional<Isolation> isolation_;
};

int Main(int argc, char** argv) {
  Options options = ParseOptions(argc, argv);
  if (!options.child_folder.empty()) {
    RunAsChild(options.child_folder, options.implementation);
  }
  const fs::path program = argv[0];
  Runner runner(
      (program.has_parent_path() ? fs::absolute(program) : program).string(),
      std::move(options));
  // `bazel run` starts a program in its runfiles, not where the user is.
  if (const char* folder = std::getenv("BUILD_WORKING_DIRECTORY")) {
    fs::current_path(folder);
  }
  return runner.Main();
}

}  // namespace
}  // namespace weft::conformance

int main(int argc, char** argv) { return weft::conformance::Main(argc, argv); }
