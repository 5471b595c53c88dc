/* Loops that clang vectorizes at -O2. Each takes a result, two operands and a count. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define MAP(name, out, in, value) \
    void name(out *restrict r, const in *a, const in *b, int n) { \
        for (int i = 0; i < n; i++) { \
            in x = a[i], y = b[i]; \
            r[i] = value; \
        } \
    }

#define FOLD(name, out, in, start, next) \
    void name(out *restrict r, const in *a, const in *b, int n) { \
        out s = start; \
        for (int i = 0; i < n; i++) { \
            in x = a[i], y = b[i]; \
            s = next; \
        } \
        *r = s; \
    }

#define EACH(name, out, in, statements) \
    void name(out *restrict r, const in *a, const in *b, int n) { \
        for (long i = 0; i < n; i++) { statements; } \
    }

#include "kernels.h"
