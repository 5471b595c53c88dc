// Float instructions of every kind, constants built and pooled, and more live floats than registers.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define APART __attribute__((noinline))

static volatile double doubles[] = {0.0, -0.0, 1.0, -2.5, 0.1, 3e9, -1e300, 5e-324, INFINITY, NAN};
#define COUNT (sizeof doubles / sizeof *doubles)

static uint64_t digest = 1;
static void note(double value) {
    uint64_t bits = 0x7ff8;
    if (value == value) memcpy(&bits, &value, sizeof bits);
    digest = (digest ^ bits) * 0x9e3779b97f4a7c15 + 1;
}
static void report(const char *name) { printf("%s %016llx\n", name, (unsigned long long)digest); }

#define COMPARES(each) \
    each(a == b) each(a != b) each(a < b) each(a <= b) each(a > b) each(a >= b) each(!(a < b)) \
    each(!(a <= b)) each(!(a > b)) each(!(a >= b)) each(islessgreater(a, b)) \
    each(!islessgreater(a, b)) each(isunordered(a, b)) each(!isunordered(a, b)) each(a < 0) \
    each((a < b) & (b < 2)) each((a > b) | (b == 1))
#define USES(test) note(test); note(test ? a : b); note(test ? 3 : count); if (test) note(count++);
#define SUITE(type) \
    APART void compare_##type(type a, type b, int count) { COMPARES(USES) } \
    APART void compute_##type(type a, type b) { \
        note(a + b), note(a - b), note(a * b), note(a / b), note(-(a * b)), note(-a); \
        note(a * (type)0.125), note(a + (type)65536), note(a - (type)0.3), note(a / (type)1e10); \
    }
SUITE(float)
SUITE(double)

APART void convert(double a) {
    note((float)a), note(sqrt(fabs(a))), note(floor(a)), note(ceil(a)), note(trunc(a));
    note(round(a)), note(rint(a)), note(nearbyint(a)), note(copysign(2, a == a ? a : 1));
    note(fma(a, a, 1)), note(fma(-a, 3, a)), note(fma(a, 3, -a)), note(fma(-a, 0.1, -a));
    if (fabs(a) < 2e9) note((int32_t)a), note((float)(int32_t)a);
    if (fabs(a) < 9e18) note((int64_t)a), note((float)(int64_t)a);
    if (a >= 0 && a < 4e9) note((uint32_t)a), note((uint64_t)a), note((float)(uint32_t)a);
}

APART double many(double a, float b, int c, double d, float e, double f, double g, double h,
                  double i, float j, double k, float l, long double m) {
    return a + b * 2 + c + d * 4 + e * 8 + f * 16 + g * 32 + h * 64 + i + j * 3 + k * 5 + l * 7 + m;
}

#define TEN(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) \
    each(n##7) each(n##8) each(n##9)
#define FORTY(each) TEN(each, 1) TEN(each, 2) TEN(each, 3) TEN(each, 4)
#define LOAD(n) type value##n = doubles[n % 6] + n;
#define NOTE(n) note(value##n);
#define CROWD(name, of) \
    APART void name(void) { typedef of type; FORTY(LOAD) report("between"); FORTY(NOTE) }
CROWD(crowd_floats, float)
CROWD(crowd_doubles, double)
CROWD(crowd_long_doubles, long double)

APART long double choose(int first, long double a, long double b) { return first ? a : b; }

int main(void) {
    for (unsigned i = 0; i < COUNT; i++) {
        for (unsigned j = 0; j < COUNT; j++) {
            double a = doubles[i], b = doubles[j];
            compare_float(a, b, i), compare_double(a, b, j), compute_float(a, b), compute_double(a, b);
            note(many(a, b, i, 1, 2, 3, 4, 5, 6, 7, b, 9, choose(i & 1, a, 0.7L)));
        }
        convert(doubles[i]);
        report("row");
    }
    crowd_floats(), crowd_doubles(), crowd_long_doubles();
    report("end");
}
