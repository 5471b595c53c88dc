/* Each function has its local overrun, by as much as the peer says. LEVEL is 1 for ssp, 2 for
   sspstrong and 3 for sspreq. */
#include "peer.h"
void fill(void *, int);
int chars(int), nested(int), numbers(int), scalar(int), variable(int), aligned(int), huge(int);
int ordered(int), last_call(int), plain(int), is_ordered(void *, void *, void *, void *);

#ifndef PEER
#define OVERRUN(name, declaration) int name(int n) { declaration; fill(&x, sizeof x + n); return 7; }
OVERRUN(chars, char x[16])
OVERRUN(nested, struct { int a; char b[12]; } x)
OVERRUN(numbers, int x[2])
OVERRUN(scalar, long long x)
OVERRUN(aligned, _Alignas(64) char x[64])
OVERRUN(huge, char x[70000])
int variable(int n) { char x[n + 1]; fill(x, -1); return 7; }
int last_call(int n) { fill(0, -n); return plain(n); }
int ordered(int n) {
  char large[8];
  struct { long a, b, c, d; } taken;
  char small[4];
  volatile struct { long a, b, c, d, e, f; } kept;
  kept.a = n;
  return is_ordered(&taken, small, large, 0) + kept.a;
}
#else
unsigned long __stack_chk_guard = 0x12345600;
void __stack_chk_fail(void) { _exit(42); }
/* A negative count stands for an overrun that reaches the guard wherever it is. */
void fill(void *p, int n) { if (n < 0) __stack_chk_guard++; else memset(p, 'x', n); }
int plain(int n) { return n; }
int is_ordered(void *taken, void *small, void *large, void *_) { return taken < small && small < large; }

int main(void) {
  CHECK(chars(0) + nested(0) + numbers(0) + scalar(0) + aligned(0) + huge(0) + last_call(0) == 42);
  EXITS(42, chars(1));
  EXITS(42, nested(1));
  EXITS(42, huge(1));
  EXITS(42, aligned(64));
  EXITS(42, variable(3));
  EXITS(LEVEL > 1 ? 42 : 0, numbers(LEVEL > 1 ? 1 : -9));
  EXITS(LEVEL > 1 ? 42 : 0, scalar(LEVEL > 1 ? 1 : -9));
  EXITS(LEVEL > 2 ? 42 : 0, last_call(1));
  CHECK(LEVEL == 1 || ordered(0));
}
#endif
