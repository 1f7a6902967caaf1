// Adds what ucrtbase.dll has and Wine's headers do not declare.

#pragma once

#include_next <corecrt.h>

typedef double max_align_t;

struct timespec {
  time_t tv_sec;
  long tv_nsec;
};

#ifdef __cplusplus
extern "C" {
#endif

struct tm;
int ___mb_cur_max_func(void);
int ___mb_cur_max_l_func(_locale_t);
const unsigned short* __pctype_func(void);
int* __sys_nerr(void);
int _isdigit_l(int, _locale_t);
int _islower_l(int, _locale_t);
int _isupper_l(int, _locale_t);
int _isxdigit_l(int, _locale_t);
int _iswcntrl_l(wint_t, _locale_t);
int _iswxdigit_l(wint_t, _locale_t);
errno_t _localtime64_s(struct tm*, const time_t*);
unsigned _set_abort_behavior(unsigned, unsigned);
size_t _strftime_l(char*, size_t, const char*, const struct tm*, _locale_t);
double _strtod_l(const char*, char**, _locale_t);
float _strtof_l(const char*, char**, _locale_t);
errno_t wcrtomb_s(size_t*, char*, size_t, wchar_t, int*);
long double wcstold(const wchar_t*, wchar_t**);

#ifdef __cplusplus
}
#endif

#define GetExceptionCode _exception_code
#define MB_CUR_MAX ___mb_cur_max_func()
#define _CrtSetReportFile(type, file) 0
#define localtime_s _localtime64_s
#define _sys_nerr (*__sys_nerr())
