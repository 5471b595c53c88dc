/* Two threads work on the widest atomic, one with our code and one with clang's. */
#include "peer.h"
#ifdef __aarch64__
typedef unsigned __int128 Wide;
#else
typedef unsigned long long Wide;
#endif
#define BOTH_HALVES (((Wide)1 << 4 * sizeof(Wide)) + 1)
Wide add(Wide *), load(Wide *), swap(Wide *, Wide);
void store(Wide *, Wide);
int exchange(Wide *, Wide *, Wide);

#ifndef PEER
Wide add(Wide *p) { return __atomic_fetch_add(p, BOTH_HALVES, __ATOMIC_RELAXED); }
Wide load(Wide *p) { return __atomic_load_n(p, __ATOMIC_ACQUIRE); }
Wide swap(Wide *p, Wide v) { return __atomic_exchange_n(p, v, __ATOMIC_ACQ_REL); }
void store(Wide *p, Wide v) { __atomic_store_n(p, v, __ATOMIC_SEQ_CST); }
int exchange(Wide *p, Wide *old, Wide v) { return __atomic_compare_exchange_n(p, old, v, 0, 5, 5); }
#else
#include <pthread.h>
enum { ROUNDS = 50000 };
static Wide shared;

static void *rival(void *_) {
  for (int i = 0; i < ROUNDS; i++) __atomic_fetch_add(&shared, BOTH_HALVES, __ATOMIC_RELAXED);
  return 0;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, rival, 0);
  for (int i = 0; i < ROUNDS; i++) CHECK(add(&shared) % BOTH_HALVES == 0 && load(&shared) % BOTH_HALVES == 0);
  pthread_join(thread, 0);
  CHECK(swap(&shared, 5) == 2 * ROUNDS * BOTH_HALVES);
  Wide old = BOTH_HALVES + 4;
  CHECK(!exchange(&shared, &old, 9) && old == 5 && shared == 5);
  CHECK(exchange(&shared, &old, 3 * BOTH_HALVES + 1) && shared == 3 * BOTH_HALVES + 1);
  store(&shared, BOTH_HALVES + 7);
  CHECK(shared == BOTH_HALVES + 7);
}
#endif
