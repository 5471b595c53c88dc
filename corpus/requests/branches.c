/* With no C library, so that every page is guarded. It exits with 0 if all goes well. With an
   argument it overwrites a return address, and exits with 1 if that goes unnoticed. */
int mark(long *) __attribute__((returns_twice)), start(long);
_Noreturn void jump_back(long *), leave(int), hijacked(void);

#ifndef PEER
static volatile int sink;
static int twice(int n) { return 2 * n; }
static int (*volatile pointer)(int) = twice;
__attribute__((noinline)) static int last_call(int n) { return pointer(n + 1); }

__attribute__((noinline)) static int table(int n) {
  switch (n) {
  case 0: sink = 1; break;
  case 1: sink += 5; break;
  case 2: sink *= 3; break;
  case 3: sink ^= 9;
  case 4: sink -= 2; break;
  case 5: return pointer(sink);
  }
  return sink;
}

__attribute__((noinline)) static void overwrite(void) {
  long here[1];
  volatile long *volatile above = here;
  pointer(0);
  for (int i = 1; i < 8; i++)
    if (((above[i] & 0xffffffffffff) - (long)start) / 1024 == 0) above[i] = (long)hijacked;
}

int start(long arguments) {
  long place[2];
  if (arguments > 1) overwrite();
  if (!mark(place)) jump_back(place);
  int sum = last_call(1);
  for (volatile int i = 0; i < 7; i++) sum += table(i);
  return sum != 146;
}
#else
__asm__(".globl _start, mark, jump_back, hijacked\n"
        "_start: ldr x0, [sp]; bl start; b 1f\n"
        "hijacked: mov x0, #1\n"
        "1: mov x8, #93; svc #0\n"
        "mark: mov x1, sp; stp x1, x30, [x0]; mov x0, #0; ret\n"
        "jump_back: ldp x1, x30, [x0]; mov sp, x1; mov x0, #1; br x30\n");
#endif
