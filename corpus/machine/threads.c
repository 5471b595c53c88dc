// Atomics under contention, and variables of which each thread has its own.
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

enum { THREADS = 3, TURNS = 3000 };

static struct { _Atomic uint8_t byte, neighbour; _Atomic uint16_t half; _Atomic uint32_t word; } shared;
static atomic_uintptr_t wide;
static atomic_flag lock;
static long guarded;

_Thread_local int started = 5;
_Thread_local _Alignas(64) long zeros[9000];
static _Thread_local char hidden[3] = {1, 2, 3};

__attribute__((noinline)) void count(int step) { started += step, zeros[8999] += 2, hidden[2] ^= step; }

static void *work(void *step) {
    for (int turn = 0; turn < TURNS; turn++) {
        atomic_fetch_add_explicit(&shared.byte, 3, memory_order_relaxed);
        atomic_fetch_sub_explicit(&shared.half, 5, memory_order_acquire);
        atomic_fetch_xor_explicit(&shared.word, turn * (intptr_t)step, memory_order_release);
        uintptr_t seen = atomic_load_explicit(&wide, memory_order_relaxed);
        while (!atomic_compare_exchange_strong(&wide, &seen, seen + UINTPTR_MAX / 7)) {}
        while (atomic_flag_test_and_set_explicit(&lock, memory_order_acquire)) {}
        guarded++;
        atomic_flag_clear_explicit(&lock, memory_order_release);
        count((intptr_t)step);
    }
    atomic_thread_fence(memory_order_acquire);
    atomic_thread_fence(memory_order_seq_cst);
    return (void *)(started + zeros[8999] + hidden[2] + (intptr_t)zeros % 64);
}

int main(void) {
    pthread_t threads[THREADS];
    shared.byte = 1, shared.neighbour = 200, shared.half = 40000, shared.word = 4, wide = 5;
    for (intptr_t i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, work, (void *)(i + 1));
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        printf("%ld\n", (long)result);
    }
    uint8_t wrong = 7;
    int swapped = atomic_compare_exchange_strong(&shared.neighbour, &wrong, 9);
    __asm__ volatile("" : "+r"(swapped));
    printf("%d %d %d %d %u\n", swapped, wrong, shared.byte, shared.half, shared.word);
    printf("%lu %ld %d\n", (unsigned long)wide, guarded, started);
}
