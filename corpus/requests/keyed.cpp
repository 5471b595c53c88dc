// Compiled twice. Each object has a constructor for the one variable, and only one may stay.
int next();
template <class T> struct Holder { static int value; };
template <class T> int Holder<T>::value = next();
#ifdef PEER
static int calls;
int next() { return ++calls + 10; }
int other();
int main() { return Holder<int>::value + other() + calls != 23; }
#else
int other() { return Holder<int>::value; }
#endif
