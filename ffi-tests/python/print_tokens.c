// Prints the token ids of each text on a line: print_tokens VOCABULARY TEXT...

#include <inttypes.h>
#include <stdio.h>

#include "../../examples/wordpiece.h"

int main(int argc, char **argv) {
    wordpiece *vocabulary = argc > 1 ? wordpiece_open(argv[1]) : NULL;
    if (!vocabulary) return 1;
    for (int text = 2; text < argc; text++) {
        int64_t ids[256];
        size_t count = wordpiece_encode(vocabulary, argv[text], ids, sizeof ids / sizeof *ids);
        for (size_t index = 0; index < count; index++) printf("%" PRId64 " ", ids[index]);
        putchar('\n');
    }
    wordpiece_close(vocabulary);
}
