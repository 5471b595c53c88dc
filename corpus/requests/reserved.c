/* The peer keeps values of its own in x18 and x20, and a signal could look at them at any time. */
#include "peer.h"
void pressure(volatile long *), look(void);
unsigned _BitInt(512) divide(unsigned _BitInt(512) *);

#ifndef PEER
#define TEN(X, t) X(t##0) X(t##1) X(t##2) X(t##3) X(t##4) X(t##5) X(t##6) X(t##7) X(t##8) X(t##9)
#define LOAD(n) long v##n = p[n];
#define STORE(n) p[n] = v##n + 1;
void pressure(volatile long *p) {
  TEN(LOAD, 1) TEN(LOAD, 2) TEN(LOAD, 3)
  look();
  TEN(STORE, 1) TEN(STORE, 2) TEN(STORE, 3)
}
unsigned _BitInt(512) divide(unsigned _BitInt(512) *p) { return p[0] / p[1]; }
#else
void look(void) {
  long a, b;
  __asm__ volatile("mov %0, x18; mov %1, x20" : "=r"(a), "=r"(b));
  CHECK(a == 18 && b == 20);
}

int main(void) {
  static long values[40];
  static unsigned _BitInt(512) wide[2] = {100, 7};
  __asm__ volatile("mov x18, #18; mov x20, #20");
  pressure(values);
  unsigned _BitInt(512) quotient = divide(wide);
  look();
  CHECK(quotient == 14 && values[39] == 1);
  _exit(0);
}
#endif
