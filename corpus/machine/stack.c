// Frames that move, calls that return twice, and a walk of the stack.
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unwind.h>

#define APART __attribute__((noinline))

static volatile int numbers[] = {3, 1, 4, 1, 5, 9, 2, 6};

APART long sum(int count, ...) {
    va_list list;
    va_start(list, count);
    long total = 0;
    while (count--) total = total * 3 % 9973 + (count % 3 ? va_arg(list, int) : (long)va_arg(list, double));
    va_end(list);
    return total;
}

APART int misalignment(void *address, uintptr_t align) { return (uintptr_t)address & (align - 1); }

APART long grow(int size, int b, int c, int d, int e, int f, int g, int h, int i, int last) {
    _Alignas(256) char fixed[40];
    long total = misalignment(fixed, 256);
    memset(fixed, last, sizeof fixed);
    char *first = __builtin_alloca_with_align(size, 8 * 64);
    memset(first, 7, size);
    // Without its space back each turn, this would overflow the stack.
    for (int turn = 0; turn < 200; turn++) {
        char varying[size * 30000 + turn];
        varying[0] = varying[sizeof varying - 1] = turn;
        total += misalignment(varying, 8) + sum(12, b, c, 1.0, d, e, 2.0, f, g, 3.0, h, i, 4.0);
        total += varying[0] + varying[sizeof varying - 1];
    }
    return total + misalignment(first, 64) + first[0] + first[size - 1] + fixed[39];
}

static jmp_buf outer, inner;

APART void leave(jmp_buf to) { longjmp(to, 1); }

#define SIX(each, n) each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5)
#define MANY(each, a, b, c, d) SIX(each, a) SIX(each, b) SIX(each, c) SIX(each, d)
#define LOAD(n) int value##n = numbers[n % 8] * n;
#define SHOW(n) printf(" %d", value##n);

// What only the second return needs is dead on the first path, which needs as many spill slots.
APART void twice(void) {
    MANY(LOAD, 1, 2, 3, 4)
    if (setjmp(outer)) {
        MANY(SHOW, 1, 2, 3, 4)
        return;
    }
    MANY(LOAD, 5, 6, 7, 8)
    if (setjmp(inner)) {
        MANY(SHOW, 5, 6, 7, 8)
        leave(outer);
    }
    MANY(LOAD, 9, 10, 11, 12)
    puts("first");
    MANY(SHOW, 9, 10, 11, 12)
    leave(inner);
}

int main(void), large(int), moving(int), floating(int), walk(void);

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *trail) {
    int (*const known[])() = {walk, floating, moving, large, main};
    for (int i = 0; i < 5; i++)
        if ((uintptr_t)known[i] == _Unwind_GetRegionStart(context)) *(int *)trail = *(int *)trail * 10 + i + 1;
    return _URC_NO_REASON;
}

APART int walk(void) {
    int trail = 0;
    _Unwind_Backtrace(visit, &trail);
    return trail;
}

APART int floating(int early) {
    if (early == 1) return sum(0);
    if (early == 2) return sum(1, 2.0) + 1;
    double kept = numbers[0] * 0.5;
    return walk() + (kept * numbers[1] > 9);
}

APART int moving(int size) {
    char varying[size];
    return misalignment(varying, 1) + floating(size) + numbers[0] - 3;
}

APART int large(int size) {
    char fixed[100001];
    return misalignment(fixed, 1) + moving(size) + numbers[0] - 3;
}

int main(void) {
    printf("grown %ld\n", grow(numbers[0], 1, 2, 3, 4, 5, 6, 7, 8, 9));
    twice();
    printf("\nwalked %d\n", large(numbers[5]));
}
