/* Frames of every shape, which the peer walks by the frame pointer and by the unwind tables. */
#include "peer.h"
int walk(void *), outer(int);

#ifndef PEER
#define FRAME(name, declaration, next) \
  __attribute__((noinline)) static int name(int n) { declaration; x[0] = n; return next + x[0]; }
FRAME(small, volatile char x[3], walk((void *)x))
FRAME(dynamic, volatile char x[n * 3000], small(n))
FRAME(large, volatile char x[100000], dynamic(n))
FRAME(middle, volatile char x[6000], large(n))
FRAME(aligned, _Alignas(256) volatile char x[9], middle(n))
int outer(int n) { return aligned(n) + 1; }
#else
#include <unwind.h>
static unsigned long returns[64], pointers[64];
static int depth;

static _Unwind_Reason_Code note(struct _Unwind_Context *context, void *_) {
  returns[depth] = _Unwind_GetIP(context);
#ifdef __mips__
  /* There is no chain here. The frame pointer must lie in its own frame, below the caller's. */
  pointers[depth] = _Unwind_GetGR(context, 30);
  if (depth >= 1 && depth <= 6) CHECK(pointers[depth] >= _Unwind_GetCFA(context));
  if (depth >= 2 && depth <= 7) CHECK(pointers[depth - 1] < _Unwind_GetCFA(context));
#endif
  return ++depth < 8 ? _URC_NO_REASON : _URC_END_OF_STACK;
}

int walk(void *local) {
  _Unwind_Backtrace(note, 0);
  CHECK(depth == 8);
#ifdef __aarch64__
  unsigned long *record = __builtin_frame_address(0);
  for (int i = 1; i < 8; i++, record = (unsigned long *)record[0])
    CHECK((record[1] & 0xffffffffffff) == returns[i]);
#endif
  return 0;
}

int main(void) { CHECK(outer(2) == 11); }
#endif
