// What nearly every test includes, and so what precompiled_header.bzl compiles.
// Clang builds the tests without it, and finds any #include that one lacks.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <span>
#include <stop_token>
#include <system_error>
#include <thread>

#include "gtest/gtest.h"
