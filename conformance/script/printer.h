// Script to text, in the form that the parser reads.

#ifndef WEFT_CONFORMANCE_SCRIPT_PRINTER_H_
#define WEFT_CONFORMANCE_SCRIPT_PRINTER_H_

#include <string>

#include "conformance/script/script.h"

namespace weft::conformance {

// "Run a 11"
std::string PrintCall(const Script& script, const Step& step);
// "a starts 7 11"
std::string PrintOutcome(const Script& script, const Outcome& outcome);
// "main: Run a 11 -> a starts 7 11"
std::string PrintStep(const Script& script, const Step& step,
                      const Outcome& outcome);
std::string PrintScript(const Script& script);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_PRINTER_H_
