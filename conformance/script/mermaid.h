// A trace as a Mermaid sequence diagram.

#ifndef WEFT_CONFORMANCE_SCRIPT_MERMAID_H_
#define WEFT_CONFORMANCE_SCRIPT_MERMAID_H_

#include <string>

#include "conformance/script/script.h"

namespace weft::conformance {

std::string MermaidHeader(const Script& script);
std::string MermaidStep(const Script& script, const Step& step,
                        const Outcome& actual);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_MERMAID_H_
