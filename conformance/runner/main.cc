// The conformance runner. docs/conformance.md is its manual.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "conformance/interpreter/on_machine.h"
#include "conformance/interpreter/on_weft.h"
#include "conformance/model/generator.h"
#include "conformance/model/model.h"
#include "conformance/runner/expected_failures.h"
#include "conformance/runner/isolation.h"
#include "conformance/runner/options.h"
#include "conformance/runner/pass_table.h"
#include "conformance/script/parser.h"
#include "conformance/script/printer.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"
#include "conformance/script/vocabulary.h"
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
    std::vector<NamedScript> scripts = Load();
    LoadExpectedFailures(scripts);
    std::erase_if(scripts, [this](const NamedScript& named) {
      return named.script.evidence > options_.evidence;
    });
    if (scripts.empty()) {
      Refuse("no script is at least as sure as --evidence=" +
             std::string(Spelling(options_.evidence)));
    }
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

  static std::string BuiltInPath(std::string_view file) {
    return "conformance/scripts/" + std::string(file);
  }

  // The same however the path was typed, for matching expected failures.
  std::string FullPath(const std::string& file) const {
    if (options_.paths.empty()) return BuiltInPath(file);
    std::error_code error;
    const fs::path path = fs::absolute(file, error);
    return error ? file : path.lexically_normal().generic_string();
  }

  void LoadExpectedFailures(const std::vector<NamedScript>& scripts) {
    if (options_.expected_failures.empty()) return;
    // One list serves for any selection of the built-in scripts.
    std::vector<std::string> known;
    for (const NamedScript& named : scripts)
      known.push_back(FullPath(named.file));
    for (const auto& [file, text] : kCorpus) known.push_back(BuiltInPath(file));
    const std::string error =
        expected_failures_.Load(options_.expected_failures, known);
    if (!error.empty()) Refuse(error);
  }

  // What the implementation under test lets a script do.
  Features FeaturesUnderTest() const {
    if (options_.model || options_.machine) return {};
    Features features = PlatformFeatures();
    if (!options_.implementation.empty()) features.save_states = false;
    return features;
  }

  // Weft can run in this process, where a debugger sees it, but only another
  // process can be stopped when its time is up.
  void Run(const Script& script, Trace& trace, bool isolate) {
    if (options_.model) return RunOnModel(script, trace);
    if (isolate || options_.timeout_seconds ||
        !options_.implementation.empty()) {
      if (!isolation_) isolation_.emplace(program_, options_);
      if (!isolation_->Run(script, trace)) Refuse(isolation_->output());
    } else if (options_.machine) {
      RunOnMachine(script,
                   [&](const Outcome& outcome) { return trace.Add(outcome); });
    } else {
      RunOnWeft(script, trace);
    }
  }

  int PrintTrace(const NamedScript& named) {
    if (const char* missing =
            MissingFeature(named.script, FeaturesUnderTest())) {
      Refuse(named.file + ": needs " + missing);
    }
    Trace trace(named.script, stdout,
                options_.mermaid ? TraceStyle::kMermaid : TraceStyle::kText);
    Run(named.script, trace, /*isolate=*/false);
    if (isolation_) std::fputs(isolation_->output().c_str(), stderr);
    const int status = trace.Conclude(named.file);
    if (!expected_failures_.Has(FullPath(named.file))) return status;
    if (!trace.passed()) return 0;
    std::fprintf(stderr, "%s: passes, but is listed as an expected failure\n",
                 named.file.c_str());
    return 1;
  }

  int PrintTable(const std::vector<NamedScript>& scripts) {
    PassTable table;
    for (const auto& [file, script] : scripts) {
      if (const char* missing = MissingFeature(script, FeaturesUnderTest())) {
        table.Skip(file, script, std::string("needs ") + missing);
        continue;
      }
      Trace trace(script);
      Run(script, trace, /*isolate=*/true);
      table.Add(file, script, trace, expected_failures_.Has(FullPath(file)));
    }
    return table.Conclude();
  }

  Script Generate(uint64_t seed) const {
    Features features = FeaturesUnderTest();
    // A printed script may be meant for any library.
    if (options_.generate && !options_.machine) features.save_states = false;
    return GenerateScript(seed, options_.steps, features, options_.evidence);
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
  ExpectedFailures expected_failures_;
  std::optional<Isolation> isolation_;
};

int Main(int argc, char** argv) {
  Options options = ParseOptions(argc, argv);
  if (!options.child_folder.empty()) RunAsChild(options);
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
