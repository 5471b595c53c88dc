/* Each function runs on a stack that has one page of guard, and other memory below that. The guard
   is put at every distance in turn, and must always be hit. */
#include "peer.h"
void medium(int), large(int), aligned(int), dynamic(int), nested(int), use(volatile char *);

#ifndef PEER
void medium(int n) { volatile char x[9000]; use(x); }
void large(int n) { volatile char x[50000]; use(x); }
void aligned(int n) { _Alignas(8192) volatile char x[9000]; use(x); }
void dynamic(int n) { volatile char x[n]; use(x); }
void nested(int n) { volatile char x[3500]; if (n > 0) nested(n - 3500); use(x); }
#else
#include <sys/mman.h>
#include <ucontext.h>
enum { PAGE = 4096, BELOW = 32 * PAGE };
static char handler_stack[1 << 16];
static void caught(int signal) { _exit(42); }
void use(volatile char *p) {}

static void run(void (*function)(int), int argument, int room) {
  static ucontext_t here, there;
  char *memory = mmap(0, 4 * BELOW, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory + BELOW, PAGE, PROT_NONE);
  sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, 0);
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = caught, .sa_flags = SA_ONSTACK}, 0);
  getcontext(&there);
  there.uc_stack = (stack_t){.ss_sp = memory + BELOW + PAGE, .ss_size = room};
  there.uc_link = &here;
  makecontext(&there, (void (*)(void))function, 1, argument);
  swapcontext(&here, &there);
}

int main(void) {
  void (*functions[])(int) = {medium, large, aligned, dynamic, nested};
  for (int i = 0; i < 5; i++) {
    EXITS(0, run(functions[i], 30000, 2 * BELOW));
    for (int room = 512; room < 4800; room += 1056) EXITS(42, run(functions[i], 30000, room));
  }
  EXITS(42, run(large, 0, 45000));
  /* This size wraps around the address space. */
  EXITS(42, run(dynamic, -BELOW, 20000));
}
#endif
