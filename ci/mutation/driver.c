// Runs one side of a pair under qemu-user, with no C library.
//
// It prints a line for the variables as loaded, one for the constructors and destructors, and one for each
// input on standard input. Each starts from the memory as loaded. The driver's own state is at a fixed
// address, so that it survives that reset, and so that pointers into it are the same in every link.

#include <stddef.h>
#include <stdint.h>

enum { PAGE = 4096, DEVICE_PAGES = 4, BUFFER_BYTES = 64, MOST_ARGUMENTS = 12, ROOM = 1 << 16 };
enum { PT_LOAD = 1, PT_TLS = 7, PF_W = 2, PROT_NONE = 0, PROT_READ_WRITE = 3, SIGSEGV = 11 };

struct state {
    uint8_t buffer[PAGE];
    // Each page faults at its first access, which shows the volatile accesses and their order.
    uint8_t device[DEVICE_PAGES][PAGE];
    uint8_t below_thread_locals[PAGE], thread_locals[ROOM], loaded[ROOM];
    char line[ROOM];
    size_t length;
    uint32_t hash;
};
#define STATE ((struct state *)0x30000000)

struct input {
    uint64_t entry, arguments[MOST_ARGUMENTS];
    uint8_t buffer[BUFFER_BYTES];
};

#ifdef __aarch64__
enum { READ = 63, WRITE = 64, EXIT = 93, MMAP = 222, MPROTECT = 226, SIGACTION = 134 };
enum { MAP_FIXED_ANONYMOUS = 0x32, FAULT_ADDRESS = 2, PHOFF = 0x20, PHNUM = 0x38, SIGSET_BYTES = 8 };
struct segment { uint32_t type, flags; uintptr_t offset, address, physical, file_size, size, alignment; };
struct action { void (*handler)(int, uintptr_t *); long flags, restorer, mask; };
#define SA_SIGINFO 4

__attribute__((naked)) static long system_call(long a, long b, long c, long d, long number) {
    __asm__("mov x8, x4; mov x4, #-1; mov x5, #0; svc #0; ret");
}

static void set_thread_pointer(uintptr_t alignment) {
    __asm__ volatile("msr tpidr_el0, %0" ::"r"(STATE->thread_locals - (alignment > 16 ? alignment : 16)));
}

__attribute__((naked)) static void destroy_scratch_registers(void) {
    __asm__(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17\n mov x\\n, #0x5a5a\n.endr\n"
            ".irp n,0,1,2,3,4,5,6,7,16,17,18,19\n movi v\\n\\().16b, #0x5a\n.endr\n ret");
}
#else
enum { READ = 4003, WRITE = 4004, EXIT = 4001, MMAP = 4090, MPROTECT = 4125, SIGACTION = 4194 };
enum { SET_THREAD_AREA = 4283 };
enum { MAP_FIXED_ANONYMOUS = 0x812, FAULT_ADDRESS = 3, PHOFF = 0x1c, PHNUM = 0x2c, SIGSET_BYTES = 16 };
struct segment { uintptr_t type, offset, address, physical, file_size, size, flags, alignment; };
struct action { long flags; void (*handler)(int, uintptr_t *); long mask[4]; };
#define SA_SIGINFO 8

long system_call(long a, long b, long c, long d, long number);
void destroy_scratch_registers(void);
__asm__(".text\n.set push\n.set reorder\n"
        "system_call: lw $2, 16($sp); addiu $sp, -24; li $8, -1; sw $8, 16($sp); sw $0, 20($sp)\n"
        "syscall; addiu $sp, 24; jr $ra\n"
        "destroy_scratch_registers:\n.irp n,2,3,4,5,6,7,8,9,10,11,12,13,14,15,24,25\n li $\\n, 0x5a5a\n.endr\n"
        "jr $ra\n.set pop");

static void set_thread_pointer(uintptr_t alignment) {
    (void)alignment;
    system_call((long)STATE->thread_locals + 0x7000, 0, 0, 0, SET_THREAD_AREA);
}
#endif

typedef void (*structor)(void);
extern structor __init_array_start[], __init_array_end[], __fini_array_start[], __fini_array_end[];
extern const uint8_t __ehdr_start[];
void driver_enter(uint32_t entry, const uint64_t *arguments);
void driver_variables(void);

void *memmove(void *to, const void *from, size_t size) {
    for (size_t i = 0; i < size; i++) {
        size_t at = (uintptr_t)to < (uintptr_t)from ? i : size - 1 - i;
        ((uint8_t *)to)[at] = ((const uint8_t *)from)[at];
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t size) { return memmove(to, from, size); }

void *memset(void *to, int byte, size_t size) {
    for (size_t i = 0; i < size; i++) ((uint8_t *)to)[i] = byte;
    return to;
}

static void put(char letter) {
    if (STATE->length < ROOM - 1) STATE->line[STATE->length++] = letter;
    STATE->hash = (STATE->hash ^ letter) * 16777619;
}

static void put_label(const char *label) {
    put(' ');
    while (*label) put(*label++);
    put('=');
}

static void put_byte(uint8_t byte) {
    put("0123456789abcdef"[byte >> 4]);
    put("0123456789abcdef"[byte & 15]);
}

static void put_number(const char *label, uint64_t number) {
    put_label(label);
    for (int i = 7; i >= 0; i--) put_byte(number >> 8 * i);
}

void driver_bytes(const char *label, const uint8_t *bytes, uint32_t size) {
    put_label(label);
    for (uint32_t i = 0; i < size; i++) put_byte(bytes[i]);
}

void driver_result(uint64_t bits) { put_number("result", bits); }

void driver_argument(uint64_t bits) { put_number("argument", bits); }

void driver_pointee(uint8_t *pointer) {
    driver_bytes("pointee", pointer, 4);
    pointer[0] += 7;
}

// An outside function reads and writes the buffer, and its result depends on all that came before.
uint64_t driver_call(const char *name) {
    driver_bytes(name, STATE->buffer, 16);
    STATE->buffer[0]++;
    destroy_scratch_registers();
    return (uint64_t)STATE->hash << 32 | STATE->hash >> (STATE->hash & 31);
}

static void flush(void) {
    STATE->line[STATE->length++] = '\n';
    system_call(1, (long)STATE->line, STATE->length, 0, WRITE);
    STATE->length = STATE->hash = 0;
}

static void on_fault(int signal, uintptr_t *information) {
    uintptr_t offset = information[FAULT_ADDRESS] - (uintptr_t)STATE->device;
    if (offset >= sizeof STATE->device) {
        put_number("signal", signal);
        flush();
        system_call(1, 0, 0, 0, EXIT);
    }
    put_number("access", offset);
    system_call((long)STATE->device[offset / PAGE], PAGE, PROT_READ_WRITE, 0, MPROTECT);
}

static void finish_line(void) {
    driver_variables();
    driver_bytes("buffer", STATE->buffer, BUFFER_BYTES);
    system_call((long)STATE->device, sizeof STATE->device, PROT_READ_WRITE, 0, MPROTECT);
    for (int page = 0; page < DEVICE_PAGES; page++) {
        driver_bytes("device", STATE->device[page], 8);
        memset(STATE->device[page], 0, 8);
    }
    system_call((long)STATE->device, sizeof STATE->device, PROT_NONE, 0, MPROTECT);
    flush();
}

// Saves the writable segments, or puts them back. Either way the thread's variables start anew.
static void copy_segments(int is_saving) {
    const struct segment *all = (const void *)(__ehdr_start + *(const uint32_t *)(__ehdr_start + PHOFF));
    uint8_t *copy = STATE->loaded;
    for (const struct segment *it = all; it < all + *(const uint16_t *)(__ehdr_start + PHNUM); it++) {
        uint8_t *memory = (uint8_t *)it->address;
        if (it->type == PT_TLS) {
            memset(STATE->thread_locals, 0, it->size);
            memcpy(STATE->thread_locals, memory, it->file_size);
            set_thread_pointer(it->alignment);
        } else if (it->type == PT_LOAD && it->flags & PF_W) {
            memcpy(is_saving ? copy : memory, is_saving ? memory : copy, it->size);
            copy += it->size;
        }
    }
}

void driver_start(void) {
    system_call((long)STATE, sizeof *STATE, PROT_READ_WRITE, MAP_FIXED_ANONYMOUS, MMAP);
    struct action action = {.handler = on_fault, .flags = SA_SIGINFO};
    system_call(SIGSEGV, (long)&action, 0, SIGSET_BYTES, SIGACTION);
    copy_segments(1);
    finish_line();

    for (structor *it = __init_array_start; it != __init_array_end; it++) (*it)();
    put_label("exit");
    for (structor *it = __fini_array_end; it != __fini_array_start;) (*--it)();
    finish_line();

    struct input input;
    while (system_call(0, (long)&input, sizeof input, 0, READ) == sizeof input) {
        copy_segments(0);
        memcpy(STATE->buffer, input.buffer, BUFFER_BYTES);
        driver_enter(input.entry, input.arguments);
        finish_line();
    }
    system_call(0, 0, 0, 0, EXIT);
}

#ifdef __aarch64__
__asm__(".text\n.globl _start\n_start: bl driver_start");
#else
__asm__(".text\n.globl __start\n__start: addiu $sp, -32; jal driver_start; nop");
#endif
