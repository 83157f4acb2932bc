// Opens and closes the library while its threads are at work: unloading LIBRARY

#include <dlfcn.h>
#include <stdio.h>
#include <tenon.h>
#include <time.h>

int main(int argc, char **argv) {
    for (int round = 0; round < 3; round++) {
        void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
        if (!library) return fprintf(stderr, "%s\n", dlerror());
        tn_status (*randn)(const int64_t *, int64_t, tn_tensor *), (*release)(tn_tensor);
        *(void **)&randn = dlsym(library, "tn_randn_l");
        *(void **)&release = dlsym(library, "tn_tensor_release");
        tn_tensor x;
        if (randn(TN_INTS(1 << 20), &x) || release(x) || release(x) != TN_ERR_HANDLE || dlclose(library)) return 1;
        nanosleep(&(struct timespec){0, 10000000}, NULL);
    }
}
