// Integer C that makes clang use many different parts of the IR.
struct node { struct node *next; unsigned tag : 3; short values[3]; };
struct big { long words[8]; };
union either { char byte; long word; };

extern int print(const char *, ...);
extern _Noreturn void fail(void);
extern int optional(void) __attribute__((weak));

static struct node ring = {&ring, 1, {1, 2}};
union either choice = {.byte = 1};
const double scale[] = {1.5, 1e-300};
short *const inside = &ring.values[1];
int sparse[100] = {1, 2};
__attribute__((used, section(".kept"))) static char kept = 1;

inline int only_inlined(int x) { return x + 1; }

const char *name(int key) {
  switch (key) {
  case 0: return "zero";
  case 1: return "one";
  case 2: return "two";
  case 3: return "three";
  default: return "many";
  }
}

struct big fill(long *restrict from, signed char step) {
  struct big result = {0};
  for (int i = 0; i < 8; i++) result.words[i] = from[i] * step;
  return result;
}

unsigned bits(unsigned a, unsigned b) {
  unsigned sum;
  if (__builtin_expect(__builtin_add_overflow(a, b, &sum), 0)) fail();
  __builtin_assume(b != 0);
  __builtin_prefetch(&ring);
  return __builtin_bswap32(sum) + __builtin_clz(a) + __builtin_popcount(b) + (a << 3 | a >> 29);
}

_Bool wide(unsigned _BitInt(61) a, volatile int *flag) { return a * a > (unsigned)*flag; }

int walk(struct node *node, int (*visit)(struct node)) {
  char buffer[32];
  __builtin_memcpy(buffer, node, sizeof *node);
  if (optional) return optional();
  if (!node->tag) __builtin_trap();
  return print("%s %d", buffer, only_inlined(node->tag)) + visit(*node->next);
}
