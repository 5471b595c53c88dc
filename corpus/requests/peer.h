/* Each program here is two objects: ours, and with PEER defined clang's, which watches it. */
#ifdef PEER
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(holds) ((holds) ? (void)0 : (printf("line %d: %s\n", __LINE__, #holds), exit(1)))
/* The exit status of a child that evaluates `expression`. */
#define STATUS(expression) ({ int status; if (!fork()) { expression; _exit(0); } wait(&status); status; })
#define EXITS(code, expression) CHECK(STATUS(expression) == (code) << 8)
#endif
