/* The test compares our sections with clang's, and looks for what the linker's collection keeps. */
#define IN(name) __attribute__((section(name)))
static int order;
static void early(void) { order = 1; }
static void usual(void) { order *= 5; }
IN(".preinit_array") __attribute__((used)) static void (*const first)(void) = early;
IN(".init_array.7") __attribute__((used)) static void (*second)(void) = usual;
IN(".note.ours") __attribute__((aligned(4))) const struct { int sizes[3]; char name[4]; } note = {{4, 0, 1}, "OWN"};
IN(".bss.own") char zeros[64];
IN(".tbss.own") __thread int thread_zeros;
IN(".tdata.own") __thread int thread_data = 3;
IN(".own") int zero_as_data;
IN(".tags") __attribute__((used, retain)) static const char kept[] = "tag-that-stays";
IN(".tags") const char dropped[] = "tag-that-goes";
__attribute__((used, retain)) static const char anywhere[] = "word-that-stays";
__attribute__((used, retain)) static int uncalled(void) { return 3; }

#pragma clang section bss = ".b" data = ".d" rodata = ".r" relro = ".rr" text = ".t"
int in_bss, in_data = 2;
const int in_rodata = 3;
int *const in_relro = &in_data;
int in_text(void) { return in_bss + *in_relro; }
#pragma clang section bss = "" data = "" rodata = "" relro = "" text = ""

int main(void) { return order + in_text() + thread_data + thread_zeros != 10; }
