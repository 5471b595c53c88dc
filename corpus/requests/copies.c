/* The test also checks that our object needs no symbol. */
#include "peer.h"
#define LENGTHS(X) X(0) X(1) X(7) X(31) X(128) X(137) X(5003)
#define DECLARE(n) void copy##n(char *, char *), words##n(long *, long *), set##n(char *, int);
LENGTHS(DECLARE)

#ifndef PEER
#define DEFINE(n) \
  void copy##n(char *to, char *from) { __builtin_memcpy_inline(to, from, n); } \
  void words##n(long *to, long *from) { __builtin_memcpy_inline(to, from, n); } \
  void set##n(char *to, int byte) { __builtin_memset_inline(to, byte, n); }
LENGTHS(DEFINE)
#else
_Alignas(8) static char from[5100], ours[5100], theirs[5100];
#define SAME(a, b) \
  memset(ours, 1, 5100), memset(theirs, 1, 5100), a, b, CHECK(!memcmp(ours, theirs, 5100));
#define TRY(n) \
  SAME(copy##n(ours + 1, from + 2), memcpy(theirs + 1, from + 2, n)) \
  SAME(words##n((long *)ours, (long *)from), memcpy(theirs, from, n)) \
  SAME(set##n(ours + 3, 0x1a5), memset(theirs + 3, 0xa5, n))

int main(void) {
  for (int i = 0; i < 5100; i++) from[i] = i * 7 + i / 256;
  LENGTHS(TRY)
}
#endif
