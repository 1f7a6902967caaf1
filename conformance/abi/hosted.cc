// The harness over a C library.

#include <cstdio>
#include <cstdlib>

#include "conformance/abi/harness.h"

void weft::abi::Print(const char* text) { std::fputs(text, stderr); }

void weft::abi::Exit(int status) { std::_Exit(status); }

int main() { weft::abi::RunAllTests(); }
