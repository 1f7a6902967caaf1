// The program of every script's test: the least that runs on every platform.

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>

#include "conformance/interpreter/on_weft.h"
#include "conformance/script/parser.h"
#include "conformance/script/script.h"
#include "conformance/script/trace.h"

namespace weft::conformance {
namespace {

int RunScript(const std::string& file) {
  std::string error;
  const std::optional<Script> script = LoadScript(file, error);
  if (!script) {
    std::fprintf(stderr, "%s\n", error.c_str());
    return 2;
  }
  Trace trace(*script, stdout);
  RunOnWeft(*script, trace);
  return trace.Conclude(file);
}

}  // namespace
}  // namespace weft::conformance

int main(int argc, char** argv) {
  // Emscripten loses what main returns once a fiber has run.
  std::exit(weft::conformance::RunScript(argc == 2 ? argv[1] : "no script"));
}
