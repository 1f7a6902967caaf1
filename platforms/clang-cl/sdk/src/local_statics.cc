// The guards of a function's statics. A guard is 0 when fresh, -1 while its
// static is being constructed, and then the epoch of that construction.
// Compiled code comes here if the guard is above the last epoch its thread saw.

#include <windows.h>

#include <climits>

namespace {

constexpr int kFresh = 0;
constexpr int kBusy = -1;

SRWLOCK lock = SRWLOCK_INIT;
CONDITION_VARIABLE changed = CONDITION_VARIABLE_INIT;
int epoch = INT_MIN;

}  // namespace

extern "C" {

thread_local int _Init_thread_epoch = INT_MIN;

void _Init_thread_header(int* guard) {
  AcquireSRWLockExclusive(&lock);
  while (*guard == kBusy) {
    SleepConditionVariableSRW(&changed, &lock, INFINITE, 0);
  }
  if (*guard == kFresh) *guard = kBusy;
  _Init_thread_epoch = epoch;
  ReleaseSRWLockExclusive(&lock);
}

void _Init_thread_footer(int* guard) {
  AcquireSRWLockExclusive(&lock);
  _Init_thread_epoch = *guard = ++epoch;
  ReleaseSRWLockExclusive(&lock);
  WakeAllConditionVariable(&changed);
}

void _Init_thread_abort(int* guard) {
  AcquireSRWLockExclusive(&lock);
  *guard = kFresh;
  ReleaseSRWLockExclusive(&lock);
  WakeAllConditionVariable(&changed);
}

}  // extern "C"
