/* Data with literals, short and long repeats and noise, so that a compressor takes many paths. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIZE = 100000, ROOM = 2 * SIZE };

static unsigned char sample[SIZE], packed[ROOM], unpacked[SIZE];

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

static unsigned next_random(void) {
    static unsigned state = 1;
    state = state * 1664525u + 1013904223u;
    return state >> 8;
}

static void fill_sample(void) {
    for (unsigned at = 0; at < SIZE;) {
        unsigned kind = next_random() % 8;
        unsigned length = 1 + next_random() % (kind == 0 ? 400 : 20);
        unsigned distance = 1 + next_random() % (kind < 2 ? 8 : 40000);
        for (; length > 0 && at < SIZE; length--, at++) {
            if (kind < 5 && distance <= at)
                sample[at] = sample[at - distance];
            else
                sample[at] = kind == 7 ? next_random() : 'a' + next_random() % 16;
        }
    }
}
