// An empty library. library_watch.hpp says what it is for.
typedef int SkuaSentinel;
