// Runs the SQL on standard input against a database in memory, and prints every row.
#include <stdio.h>

#include "sqlite3.h"

static int print_row(void *unused, int count, char **values, char **names) {
    for (int index = 0; index < count; index++) {
        printf("%s%c", values[index] ? values[index] : "NULL", index + 1 < count ? '|' : '\n');
    }
    return 0;
}

int main(void) {
    static char script[1 << 16];
    sqlite3 *database;
    char *message = NULL;
    fread(script, 1, sizeof script - 1, stdin);
    if (sqlite3_open(":memory:", &database) || sqlite3_exec(database, script, print_row, NULL, &message)) {
        fprintf(stderr, "%s\n", message ? message : sqlite3_errmsg(database));
        return 1;
    }
    return sqlite3_close(database);
}
