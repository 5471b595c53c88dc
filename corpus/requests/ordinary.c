/* What makes a front end write attributes, for trying under many flags. */
#include <stdarg.h>
_Noreturn void abort(void);
void *malloc(__SIZE_TYPE__);
__thread int counter;
const char *const names[] = {"a", "b"};
void use(char *);
static __attribute__((noinline)) int helper(int n) { return n * counter; }
double sum(int n, ...) {
  char text[40];
  va_list list;
  va_start(list, n);
  double total = va_arg(list, double) * n + helper(n);
  va_end(list);
  use(text);
  use(malloc(n));
  if (n == 3) abort();
  return total;
}
