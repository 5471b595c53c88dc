// A qemu plugin for ci/benchmark. At exit it logs, for each block of code that was translated, how
// many instructions were executed there and the function that the block is in.
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Debian ships no header for this interface.
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*callback)(uint64_t, void *));
void qemu_plugin_register_vcpu_tb_exec_cb(void *code, void (*callback)(unsigned, void *), int flags, void *data);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*callback)(uint64_t, void *), void *data);
size_t qemu_plugin_tb_n_insns(const void *code);
void *qemu_plugin_tb_get_insn(const void *code, size_t index);
const char *qemu_plugin_insn_symbol(const void *instruction);
void qemu_plugin_outs(const char *text);

int qemu_plugin_version = 1;

static struct block {
    unsigned long long runs, length;
    const char *function;
    struct block *next;
} *blocks;

static void count(unsigned cpu, void *block) { ((struct block *)block)->runs++; }

static void translated(uint64_t id, void *code) {
    struct block *block = malloc(sizeof *block);
    const char *function = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(code, 0));
    *block = (struct block){0, qemu_plugin_tb_n_insns(code), function ? function : "?", blocks};
    blocks = block;
    qemu_plugin_register_vcpu_tb_exec_cb(code, count, 0, block);
}

static void report(uint64_t id, void *unused) {
    for (struct block *block = blocks; block; block = block->next) {
        char line[256];
        snprintf(line, sizeof line, "%llu %.200s\n", block->runs * block->length, block->function);
        qemu_plugin_outs(line);
    }
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_atexit_cb(id, report, NULL);
    return 0;
}
