// The part that Google Benchmark uses.

#pragma once

#define IsWindowsXPOrGreater() 1
