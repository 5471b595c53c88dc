//! The functions whose meaning LLVM takes from their name: those of C, POSIX and the C++ runtime.
//!
//! An optimizer may fold, drop or introduce a call to one, so no such call is part of a refutation.
//! A name too many here costs only a refutation.

/// Each also with the suffix `f` or `l`.
const MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cabs cbrt ceil copysign cos cosh \
    cospi erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmaximum fmaximum_num fmin \
    fminimum fminimum_num fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 \
    logb lrint lround modf nan nearbyint nextafter nexttoward pow remainder remquo rint round \
    roundeven scalbln scalbn sin sincos sinh sinpi sqrt tan tanh tgamma trunc";

/// Each also with the suffix `64` or `_unlocked`.
const OTHERS: &str = "_Exit _exit abort abs access aligned_alloc atexit atof atoi atol atoll bcmp \
    bcopy bzero calloc chmod chown clearerr closedir ctermid execl execle execlp \
    execv execve execvp exit fclose fdopen feof ferror fflush ffs ffsl ffsll fgetc fgetpos fgets \
    fileno fiprintf flockfile fls flsl flsll fopen fork fprintf fputc fputs fread free fscanf fseek \
    fseeko fsetpos fstat fstatvfs ftell ftello ftrylockfile funlockfile fwrite getc getchar getenv \
    getitimer getlogin_r getpwnam gets gettimeofday htonl htons iprintf isascii isdigit labs lchown \
    llabs lstat malloc memalign memccpy memchr memcmp memcpy memmove mempcpy memrchr memset mkdir \
    mktime ntohl ntohs open opendir pclose perror popen posix_memalign pread printf putc putchar \
    puts pvalloc pwrite qsort read readlink realloc reallocarray reallocf realpath remove rename \
    rewind rmdir scanf setbuf setitimer setvbuf siprintf snprintf sprintf sscanf stat statvfs \
    stpcpy stpncpy strcasecmp strcat strchr strcmp strcoll strcpy strcspn strdup strlcat strlcpy \
    strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk strrchr strspn strstr strtod \
    strtof strtok strtok_r strtol strtold strtoll strtoul strtoull strxfrm system times tmpfile \
    toascii uname ungetc unlink unsetenv utime utimes valloc vfprintf vfscanf vprintf vscanf \
    vsnprintf vsprintf vsscanf wcslen write";

/// Reserved names, and `operator new` and `operator delete`.
const PREFIXES: [&str; 7] = ["__", "_IO_", "_Znw", "_Zna", "_Zdl", "_Zda", "_ZSt9terminate"];

pub(super) fn is_known(name: &str) -> bool {
    let has = |stems: &str, suffixes: [&str; 3]| {
        stems.split(' ').filter_map(|it| name.strip_prefix(it)).any(|it| suffixes.contains(&it))
    };
    has(MATHEMATICS, ["", "f", "l"])
        || has(OTHERS, ["", "64", "_unlocked"])
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}
