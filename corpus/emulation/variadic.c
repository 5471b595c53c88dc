// Clang expands va_arg to code that walks each target's own va_list.
#include <stdarg.h>

#define APART __attribute__((noinline))
typedef struct { char a, b, c; } Bytes;
typedef struct { float a, b, c; } Floats;
typedef struct { long long a; int b[7]; } Large;

void note(long long, long double);
void forward(va_list);

APART void mixed(int count, float scale, ...) {
    va_list list;
    va_start(list, scale);
    for (int left = count & 7; left > 0; left--) {
        int small = va_arg(list, int);
        double real = va_arg(list, double);
        long long wide = va_arg(list, long long);
        note(small ^ wide, real * scale + va_arg(list, long double));
    }
    va_end(list);
}

void call_mixed(int a, double b, long long c, long double d) {
    mixed(5, 2, a, b, c, d, ~a, -b, ~c, -d, 1, 2.0, 3ll, 4.0l, a, b, c, d, 5, b, c, 6.0l);
}

APART float structs(double first, ...) {
    va_list list, again;
    va_start(list, first);
    Bytes bytes = va_arg(list, Bytes);
    va_copy(again, list);
    Floats floats = va_arg(list, Floats), next = va_arg(list, Floats), last = va_arg(list, Floats);
    note(bytes.a + 3 * bytes.c, va_arg(again, Floats).b);
    Large large = va_arg(list, Large);
    note(large.a ^ large.b[6], first);
    va_end(again);
    va_end(list);
    return floats.a - next.b + last.c;
}

float call_structs(Large large, Floats floats, Bytes bytes) {
    return structs(1.5, bytes, floats, (Floats){1, 2, 3}, floats, large);
}

APART int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, ...) {
    va_list list;
    va_start(list, i);
    int *pointer = va_arg(list, int *);
    va_end(list);
    return a + i + *pointer;
}

int call_many(int a) {
    return many(a, 2, 3, 4, 5, 6, 7, 8, 9, &a);
}

void pass_on(int first, double second, ...) {
    va_list list;
    va_start(list, second);
    forward(list);
    va_end(list);
}
