// Atomics under contention, and variables of which each thread has its own.
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

#define EXCHANGE(place, expected, new) \
    __atomic_compare_exchange_n(place, expected, new, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define LOAD(place) __atomic_load_n(&place, __ATOMIC_ACQUIRE)

enum { THREADS = 3, TURNS = 3000 };

static struct { uint8_t byte, neighbour; uint16_t half; uint32_t word; } shared;
static uintptr_t wide;
static char lock;
static long guarded;

_Thread_local int started = 5;
_Thread_local _Alignas(64) long zeros[9000];
static _Thread_local char hidden[3] = {1, 2, 3};

__attribute__((noinline)) void count(int step) { started += step, zeros[8999] += 2, hidden[2] ^= step; }

static void *work(void *step) {
    for (int turn = 0; turn < TURNS; turn++) {
        __atomic_fetch_add(&shared.byte, 3, __ATOMIC_RELAXED);
        __atomic_fetch_sub(&shared.half, 5, __ATOMIC_ACQUIRE);
        __atomic_fetch_xor(&shared.word, turn * (intptr_t)step, __ATOMIC_RELEASE);
        uintptr_t seen = __atomic_load_n(&wide, __ATOMIC_RELAXED);
        while (!EXCHANGE(&wide, &seen, seen + UINTPTR_MAX / 7)) {}
        while (__atomic_test_and_set(&lock, __ATOMIC_ACQUIRE)) {}
        guarded++;
        __atomic_clear(&lock, __ATOMIC_RELEASE);
        count((intptr_t)step);
    }
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return (void *)(started + zeros[8999] + hidden[2] + (intptr_t)zeros % 64);
}

int main(void) {
    pthread_t threads[THREADS];
    shared.byte = 1, shared.neighbour = 200;
    __atomic_store_n(&shared.half, 40000, __ATOMIC_RELEASE);
    __atomic_store_n(&shared.word, 4, __ATOMIC_RELAXED);
    __atomic_store_n(&wide, 5, __ATOMIC_SEQ_CST);
    for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, work, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        printf("%ld\n", (long)result);
    }
    uint8_t wrong = 7;
    int swapped = EXCHANGE(&shared.neighbour, &wrong, 9);
    __asm__ volatile("" : "+r"(swapped));
    printf("%d %d %d %d %u\n", swapped, wrong, LOAD(shared.byte), LOAD(shared.half), LOAD(shared.word));
    printf("%lu %ld %d\n", (unsigned long)LOAD(wide), guarded, started);
}
