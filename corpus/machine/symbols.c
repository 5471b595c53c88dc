// Symbols of every kind, and what runs around `main`.
#include <stdio.h>

typedef float floats __attribute__((vector_size(16)));
typedef short shorts __attribute__((vector_size(8)));

floats lanes = {1.5f, -2, 0, 1e9f};
const shorts narrow = {1, -2, 3, -4};
long double precise = 0.1L;
__attribute__((common)) int tentative;
__attribute__((visibility("hidden"))) int unseen = 4;
__attribute__((visibility("protected"))) int kept = 5;
__attribute__((section("own_data"))) int apart = 6;
__attribute__((weak)) int replaceable = 7;
__attribute__((selectany)) int grouped = 8;
__attribute__((selectany)) int *grouped_pointer = &grouped;
extern __attribute__((weak)) int absent, missing(void);
extern int __start_own_data[], __stop_own_data[];

static int original(int value) { return value + unseen; }
int other_name(int) __attribute__((alias("original")));
int weak_name(int) __attribute__((weak, alias("original")));
extern int also_replaceable __attribute__((alias("replaceable")));
__attribute__((section("own_text"), aligned(64))) int placed(void) { return kept; }

#define AROUND(when, name) __attribute__((when)) static void name(void) { puts(#name); }
AROUND(constructor, plain)
AROUND(constructor(2000), later)
AROUND(constructor(101), first)
AROUND(constructor, plain_again)
AROUND(destructor, leaving)
AROUND(destructor(150), last)

int main(void) {
    int (*volatile functions[])() = {other_name, weak_name, placed, missing};
    const volatile shorts *opaque = &narrow;
    printf("%g %g %d %Lg\n", lanes[0], lanes[3], (*opaque)[3], precise);
    printf("%d %d %d %d\n", tentative++, replaceable++, *grouped_pointer, &absent != 0);
    printf("%d %d\n", *(volatile int *)&also_replaceable > 6, (int)(__stop_own_data - __start_own_data));
    printf("%d %d %d %d\n", functions[0](1), functions[1](2), functions[2](), !functions[3]);
    printf("%d %d\n", weak_name(apart), (int)((unsigned long)functions[2] % 64));
}
