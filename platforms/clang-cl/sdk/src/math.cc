// What Microsoft's <math.h> defines inline, and so no DLL exports.

extern "C" {

double ldexp(double x, int exponent);

float ldexpf(float x, int exponent) {
  return static_cast<float>(ldexp(x, exponent));
}

long double ldexpl(long double x, int exponent) {
  return ldexp(static_cast<double>(x), exponent);
}

}  // extern "C"
