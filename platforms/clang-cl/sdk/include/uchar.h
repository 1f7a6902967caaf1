// Replaces Wine's, which defines char16_t and char32_t in C++ too.

#pragma once

#include <wchar.h>
