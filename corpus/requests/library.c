/* Ours is a shared library with more thread-local storage than `dlopen` keeps in reserve. */
#include "peer.h"

#ifndef PEER
__thread int large[100000] = {5};
static __thread int calls;
int count(int n, int m) { return n < m ? large[99999] += large[0] + n : ++calls + m; }
#else
#include <dlfcn.h>
#include <pthread.h>
static int (*count)(int, int);
static void *use(void *_) {
  CHECK(count(1, 2) == 6 && count(2, 3) == 13 && count(9, 4) == 5 && count(9, 4) == 6);
  return 0;
}

int main(void) {
  void *library = dlopen("./ours.so", RTLD_NOW);
  CHECK(library);
  count = dlsym(library, "count");
  pthread_t thread;
  use(0);
  pthread_create(&thread, 0, use, 0);
  pthread_join(thread, 0);
}
#endif
