/* Runs each loop of loops/kernels.h at several lengths, and prints a checksum of what it wrote. */
#include <stdint.h>
#include <stdio.h>

enum { MOST = 4000, ROOM = 3 * MOST + 2 };

static uint64_t state = 1;

static int64_t draw(void) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int64_t)state >> (state >> 20 & 63);
}

static void print_sum(const char *name, const void *start, size_t bytes) {
    uint32_t sum = 0;
    for (const unsigned char *byte = start; bytes > 0; bytes--) {
        sum = sum * 31 + *byte++;
    }
    printf("%s %08x\n", name, sum);
}

#define MAP(name, out, in, ...) \
    { \
        void name(out *restrict, const in *, const in *, int); \
        static out r[ROOM]; \
        static in a[ROOM], b[ROOM]; \
        for (int i = 0; i < ROOM; i++) { \
            a[i] = draw(), b[i] = draw(); \
        } \
        for (int n = 0; n <= MOST; n = 3 * n + 1) { \
            name(r, a, b, n); \
            print_sum(#name, r, sizeof r); \
        } \
    }
#define FOLD MAP
#define EACH MAP

int main(void) {
#include "loops/kernels.h"
}
