// Adds what kernel32.dll has and Wine's headers do not declare.

#pragma once

#define WINE_UNICODE_NATIVE  // WCHAR is wchar_t.
#include_next <windows.h>

EXTERN_C void WINAPI GetCurrentThreadStackLimits(ULONG_PTR*, ULONG_PTR*);
EXTERN_C BOOL WINAPI IsThreadAFiber(void);
EXTERN_C WINBASEAPI BOOL WINAPI
GetProcessMitigationPolicy(HANDLE, PROCESS_MITIGATION_POLICY, void*, SIZE_T);
EXTERN_C BOOL WINAPI SetThreadStackGuarantee(ULONG*);
