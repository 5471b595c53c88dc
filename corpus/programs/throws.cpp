// Throws through several frames, and prints what each destructor and handler sees.
#include <cstdio>
#include <exception>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

struct Noisy {
    const char *name;
    int value;
    ~Noisy() { std::printf("~%s %d, %d in flight\n", name, value, std::uncaught_exceptions()); }
};

struct Base {
    int code;
    explicit Base(int code) : code(code) {}
    virtual ~Base() { std::printf("~Base %d\n", code); }
};
struct Other {
    long long padding = 77;
    virtual ~Other() = default;
};
struct Derived : Other, Base {
    using Base::Base;
};
struct Large {
    long long words[6];
};

volatile int seed = 3;

APART int raise(int kind) {
    Noisy own{"raise", kind};
    switch (kind) {
        case 0: throw kind + 40;
        case 1: throw 2.5;
        case 2: throw Base(12);
        case 3: throw Derived(13);
        case 4: throw std::out_of_range("too far");
        case 5: throw "text";
        case 6: return std::vector<int>(2).at(kind);
        default: return kind;
    }
}

// Its own values fill the registers that its callers expect to get back.
APART long long crowded(int kind) {
    long long a = seed * 3, b = seed * 5, c = seed * 7, d = seed * 11, e = seed * 13, f = seed * 17;
    double x = seed * 1.5, y = seed * 2.25, z = seed * 0.125;
    int got = raise(kind);
    return a * got + b / got + (c ^ got) + (d - got) * (e + got) * f + (long long)(x * got + y / got - z * got);
}

APART Large recurse(int kind, int depth, int a, int b, int c, int d, int e, int f, int g, int h) {
    Noisy own{"recurse", depth};
    auto text = std::make_unique<std::string>(20 + depth, 'x');
    if (depth == 0) return {{crowded(kind), a + b, c + d, e + f, g + h, (long long)text->size()}};
    return recurse(kind, depth - 1, h, a, b, c, d, e, f, g);
}

APART long long growing(int kind) {
    char *room = static_cast<char *>(__builtin_alloca(100 * seed + kind));
    std::snprintf(room, 20, "room %d", kind);
    alignas(64) Noisy own{room, kind};
    return recurse(kind, 2, 1, 2, 3, 4, 5, 6, 7, 8).words[kind % 6];
}

APART long long rethrows(int kind) {
    try {
        return growing(kind);
    } catch (Derived &error) {
        error.code += 100;
        throw;
    } catch (double number) {
        Noisy own{"handler", kind};
        throw std::runtime_error(std::to_string(number));
    }
}

APART void guarded(int kind) noexcept {
    double before = seed * 0.75 + kind;
    long long wide = (long long)seed << 40 | kind;
    try {
        std::printf("returns %lld\n", rethrows(kind));
    } catch (int number) {
        std::printf("int %d\n", number);
    } catch (const Base &error) {
        std::printf("Base %d\n", error.code);
    } catch (const std::exception &error) {
        std::printf("exception %.7s\n", error.what());
    } catch (...) {
        try {
            std::rethrow_exception(std::current_exception());
        } catch (const char *text) {
            std::printf("again %s\n", text);
        }
    }
    std::printf("kept %g %lld\n", before, wide);
}

int main() {
    for (int kind = 0; kind < 9; kind++) guarded(kind);
    std::map<std::string, std::vector<int>> table{{"one", {1}}, {"two", {1, 2}}};
    int missing = 0;
    for (const char *key : {"one", "six", "two"}) {
        try {
            std::printf("%s %d\n", key, table.at(key).at(1));
        } catch (const std::out_of_range &) {
            missing++;
        }
    }
    std::printf("%d missing\n", missing);
}
