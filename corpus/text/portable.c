// Portable C that makes clang use many different parts of the IR.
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

/* Floats, and the library routines that become intrinsics. */
double floats(double x, float y, long double z, int *exponent) {
  double whole, part = __builtin_modf(x, &whole) + __builtin_frexp(x, exponent);
  part += __builtin_sin(x) * __builtin_cos(x) + __builtin_powi(x, *exponent) + __builtin_ldexp(x, 3);
  part += __builtin_fmax(x, y) + __builtin_lround(x) + __builtin_floorf(y) + __builtin_expl(z);
  return __builtin_isnormal(part) && !__builtin_signbit(y) ? part * whole + y : __builtin_nan("");
}

_Complex double product(_Complex double a, _Complex float b) { return a * b; }

/* Loops for the vectorizers. */
float dot(const float *a, const short *b, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * b[n - i];
  return sum;
}

void gray(unsigned char *restrict out, const unsigned char *in, int n) {
  for (int i = 0; i < n; i++) out[i] = (in[3 * i] + 2 * in[3 * i + 1] + in[3 * i + 2]) >> 2;
}

unsigned char haystack[256];
long find_first(unsigned char needle) {
  for (long i = 0; i < 256; i++)
    if (haystack[i] == needle) return i;
  return -1;
}

int last_above(const int *a, const int *b, int n, int limit) {
  int last = -1;
  for (int i = 0; i < n; i++)
    if (a[i] > limit) last = b[i];
  return last;
}

/* The frame, other threads, and labels as values. */
_Thread_local int own;
_Atomic long common;

double frame(int n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  double array[n];
  for (int i = 0; i < n; i++) array[i] = __builtin_va_arg(list, double);
  __builtin_va_end(list);
  __asm__ volatile("" : "+r"(n) : "r"(array) : "memory");
  return array[own] + (common *= n) + common++;
}

int threaded(const char *code) {
  static const int offsets[] = {0, &&stop - &&step};
  int count = 0;
step:
  goto *(&&step + offsets[code[count++] & 1]);
stop:
  return count;
}

int also_threaded(const char *) __attribute__((weak, alias("threaded")));
__attribute__((constructor)) static void start(void) { own = also_threaded("\1"); }
