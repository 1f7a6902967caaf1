#include "conformance/runner/options.h"

#include <getopt.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "conformance/script/script.h"
#include "conformance/script/vocabulary.h"

namespace weft::conformance {
namespace {

constexpr char kUsage[] = R"(usage: conformance [OPTION]... [SCRIPT | FOLDER]...

One script: prints its trace. Several, a folder, or none (for the built-in
scripts): runs each in its own process and prints a pass table.

  --implementation=LIB  test this shared library instead of Weft
  --machine             test Weft's Machine, with simulated CPUs
  --evidence=LEVEL      test only the scripts and random steps that are at
                        least this sure: measured, agreed or choice (choice)
  --expected-failures=FILE
                        the scripts that FILE lists, one on a line, must fail
  --timeout=SECONDS     allow each script this long (10)
  --model               test the scripts against the reference model
  --mermaid             print the trace as a Mermaid sequence diagram
  --random=COUNT        compare with the model on random scripts, and print
                        the first that fails, shrunk
  --generate            print one random script
  --seed=N              of the first random script (1)
  --steps=N             in each random script (2000)

Exits with 0 if all is as expected, 1 after a mismatch, 2 for bad input.
)";

constexpr option kOptions[] = {
    {"implementation", required_argument, nullptr, 'i'},
    {"machine", no_argument, nullptr, 'a'},
    {"evidence", required_argument, nullptr, 'e'},
    {"expected-failures", required_argument, nullptr, 'x'},
    {"timeout", required_argument, nullptr, 't'},
    {"model", no_argument, nullptr, 'o'},
    {"mermaid", no_argument, nullptr, 'm'},
    {"random", required_argument, nullptr, 'r'},
    {"generate", no_argument, nullptr, 'g'},
    {"seed", required_argument, nullptr, 's'},
    {"steps", required_argument, nullptr, 'n'},
    {"child", required_argument, nullptr, 'c'},
    {"help", no_argument, nullptr, 'h'},
    {},
};

[[noreturn]] void Refuse(const std::string& cause) {
  std::fprintf(stderr, "%s; see --help\n", cause.c_str());
  std::exit(kBadInput);
}

uint64_t Number(const char* name, uint64_t least, uint64_t most) {
  uint64_t number = 0;
  if (!absl::SimpleAtoi(optarg, &number) || number < least || number > most) {
    Refuse(
        absl::StrCat(name, " takes a whole number from ", least, " to ", most));
  }
  return number;
}

Evidence EvidenceLevel() {
  for (size_t i = 0; i < std::size(kEvidenceSpellings); ++i) {
    if (absl::EqualsIgnoreCase(optarg, kEvidenceSpellings[i])) {
      return static_cast<Evidence>(i);
    }
  }
  Refuse("--evidence takes measured, agreed or choice");
}

void CheckCombination(const Options& options) {
  const bool random = options.random_scripts != 0 || options.generate;
  if (random && (!options.paths.empty() || options.mermaid || options.model)) {
    Refuse("--random and --generate take no script, --mermaid or --model");
  }
  if (random && !options.expected_failures.empty()) {
    Refuse("--random and --generate take no --expected-failures");
  }
  if (options.model + options.machine + !options.implementation.empty() > 1) {
    Refuse("--model, --machine and --implementation exclude each other");
  }
}

}  // namespace

Options ParseOptions(int argc, char** argv) {
  Options options;
  for (int id; (id = getopt_long(argc, argv, "h", kOptions, nullptr)) != -1;) {
    switch (id) {
      case 'i':
        // An unset shell variable must not turn into a pass by Weft.
        if (*optarg == '\0') Refuse("--implementation takes a file");
        options.implementation = optarg;
        break;
      case 'a':
        options.machine = true;
        break;
      case 'e':
        options.evidence = EvidenceLevel();
        break;
      case 'x':
        if (*optarg == '\0') Refuse("--expected-failures takes a file");
        options.expected_failures = optarg;
        break;
      case 't':
        options.timeout_seconds = Number("--timeout", 1, 86400);
        break;
      case 'o':
        options.model = true;
        break;
      case 'm':
        options.mermaid = true;
        break;
      case 'r':
        options.random_scripts = Number("--random", 1, 100000);
        break;
      case 'g':
        options.generate = true;
        break;
      case 's':
        options.seed = Number("--seed", 0, UINT64_MAX);
        break;
      case 'n':
        options.steps = Number("--steps", 1, kMaxSteps);
        break;
      case 'c':
        options.child_folder = optarg;
        break;
      case 'h':
        std::fputs(kUsage, stdout);
        std::exit(0);
      default:
        Refuse("bad option");
    }
  }
  options.paths.assign(argv + optind, argv + argc);
  CheckCombination(options);
  return options;
}

}  // namespace weft::conformance
