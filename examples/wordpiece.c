#include "wordpiece.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A word of more characters than this is unknown.
enum { LONGEST_WORD = 100, LONGEST_CHARACTER = 4, REPLACEMENT = 0xFFFD };

typedef struct {
    const char *text;
    int64_t id;
} token;

struct wordpiece {
    char *file;
    token *sorted;
    size_t count;
    int64_t opening, closing, unknown;
};

// A word in UTF-8, with where each of its characters ends.
typedef struct {
    char bytes[LONGEST_WORD * LONGEST_CHARACTER];
    size_t bounds[LONGEST_WORD + 1];
    size_t length;
} word;

typedef struct {
    int64_t *ids;
    size_t count, capacity;
} sequence;

static int compare_tokens(const void *a, const void *b) {
    return strcmp(((const token *)a)->text, ((const token *)b)->text);
}

// A token's id, or -1.
static int64_t find(const wordpiece *vocabulary, const char *text) {
    token wanted = {text, 0};
    const token *found = bsearch(&wanted, vocabulary->sorted, vocabulary->count, sizeof wanted, compare_tokens);
    return found ? found->id : -1;
}

static char *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    long size = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    char *text = size < 0 ? NULL : calloc((size_t)size + 1, 1);
    rewind(file);
    if (text && fread(text, 1, (size_t)size, file) != (size_t)size) {
        free(text);
        text = NULL;
    }
    fclose(file);
    return text;
}

static bool load(wordpiece *vocabulary, const char *path) {
    if (!(vocabulary->file = read_file(path))) return false;
    size_t lines = 1;
    for (const char *c = vocabulary->file; *c; c++) lines += *c == '\n';
    if (!(vocabulary->sorted = calloc(lines, sizeof(token)))) return false;
    for (char *line = vocabulary->file; *line; vocabulary->count++) {
        char *end = line + strcspn(line, "\n"), *next = *end ? end + 1 : end;
        line[strcspn(line, "\r\n")] = '\0';
        vocabulary->sorted[vocabulary->count] = (token){line, (int64_t)vocabulary->count};
        line = next;
    }
    qsort(vocabulary->sorted, vocabulary->count, sizeof(token), compare_tokens);
    vocabulary->opening = find(vocabulary, "[CLS]");
    vocabulary->closing = find(vocabulary, "[SEP]");
    vocabulary->unknown = find(vocabulary, "[UNK]");
    return vocabulary->opening >= 0 && vocabulary->closing >= 0 && vocabulary->unknown >= 0;
}

wordpiece *wordpiece_open(const char *path) {
    wordpiece *vocabulary = calloc(1, sizeof *vocabulary);
    if (vocabulary && load(vocabulary, path)) return vocabulary;
    wordpiece_close(vocabulary);
    return NULL;
}

void wordpiece_close(wordpiece *vocabulary) {
    if (!vocabulary) return;
    free(vocabulary->file);
    free(vocabulary->sorted);
    free(vocabulary);
}

// Steps over one character. A damaged one is U+FFFD.
static uint32_t next_character(const char **text) {
    uint32_t c = (unsigned char)*(*text)++;
    if (c < 0x80) return c;
    if (c < 0xC2 || c > 0xF4) return REPLACEMENT;
    int following = c >= 0xF0 ? 3 : c >= 0xE0 ? 2 : 1;
    for (c &= 0x3Fu >> following; following > 0; following--) {
        if ((**text & 0xC0) != 0x80) return REPLACEMENT;
        c = c << 6 | (*(*text)++ & 0x3F);
    }
    return c;
}

static bool within(uint32_t c, uint32_t first, uint32_t last) { return first <= c && c <= last; }

static bool is_space(uint32_t c) {
    return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == 0xA0 || within(c, 0x2000, 0x200A) || c == 0x3000;
}

// Control and formatting characters, and combining accents.
static bool is_dropped(uint32_t c) {
    return c < ' ' || within(c, 0x7F, 0x9F) || c == 0xAD || within(c, 0x300, 0x36F) || within(c, 0x200B, 0x200F) ||
           c == 0xFEFF || c == REPLACEMENT;
}

// Punctuation and Chinese characters.
static bool stands_alone(uint32_t c) {
    if (c < 0x80) return !within(c, '0', '9') && !within(c | 0x20, 'a', 'z');
    if (c < 0x100) return strchr("\xA1\xA7\xAB\xB6\xB7\xBB\xBF", (int)c) != NULL;
    return within(c, 0x2010, 0x2027) || within(c, 0x2030, 0x2043) || within(c, 0x3001, 0x3003) ||
           within(c, 0x3008, 0x3011) || within(c, 0x3400, 0x4DBF) || within(c, 0x4E00, 0x9FFF);
}

// In lower case and without an accent.
static uint32_t folded(uint32_t c) {
    // From U+00C0: the bare letter, '+' for a capital that has none, or '.' for what stays as it is.
    static const char latin[] = "aaaaaa+ceeeeiiii+nooooo.+uuuuy+.aaaaaa.ceeeeiiii.nooooo..uuuuy.y"
                                "aaaaaaccccccccdd+.eeeeeeeeeegggggggghh+.iiiiiiiii.+.jjkk.llllll+"
                                ".+.nnnnnn.+.oooooo+.rrrrrrsssssssstttt+.uuuuuuuuuuuuwwyyyzzzzzz.";
    if (within(c, 'A', 'Z')) return c + ('a' - 'A');
    if (!within(c, 0xC0, 0x17F) || latin[c - 0xC0] == '.') return c;
    return latin[c - 0xC0] != '+' ? (uint32_t)latin[c - 0xC0] : c < 0x100 ? c + 0x20 : c + 1;
}

static void append(word *current, uint32_t c) {
    static const unsigned char leads[LONGEST_CHARACTER] = {0x00, 0xC0, 0xE0, 0xF0};
    if (current->length++ >= LONGEST_WORD) return;
    size_t end = current->bounds[current->length - 1];
    int following = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
    current->bytes[end++] = (char)(leads[following] | c >> 6 * following);
    while (following-- > 0) current->bytes[end++] = (char)(0x80 | (c >> 6 * following & 0x3F));
    current->bounds[current->length] = end;
}

// Cuts a word into the longest pieces from the left. Returns how many, or 0 if some part of it has no piece.
static size_t cut(const wordpiece *vocabulary, const word *whole, int64_t *pieces) {
    size_t count = 0;
    for (size_t start = 0, end; start < whole->length; start = end) {
        for (end = whole->length; end > start; end--) {
            char piece[sizeof "##" + sizeof whole->bytes];
            int bytes = (int)(whole->bounds[end] - whole->bounds[start]);
            snprintf(piece, sizeof piece, "%s%.*s", start ? "##" : "", bytes, whole->bytes + whole->bounds[start]);
            if ((pieces[count] = find(vocabulary, piece)) >= 0) break;
        }
        if (end == start) return 0;
        count++;
    }
    return count;
}

static void finish_word(const wordpiece *vocabulary, word *current, sequence *tokens) {
    if (current->length == 0) return;
    int64_t pieces[LONGEST_WORD];
    size_t count = current->length > LONGEST_WORD ? 0 : cut(vocabulary, current, pieces);
    if (count == 0) pieces[count++] = vocabulary->unknown;
    for (size_t i = 0; i < count && tokens->count < tokens->capacity; i++) tokens->ids[tokens->count++] = pieces[i];
    current->length = 0;
}

size_t wordpiece_encode(const wordpiece *vocabulary, const char *text, int64_t *ids, size_t capacity) {
    sequence tokens = {ids, 1, capacity - 1};
    word current = {.length = 0};
    while (*text) {
        uint32_t c = next_character(&text);
        if (is_space(c)) {
            finish_word(vocabulary, &current, &tokens);
        } else if (!is_dropped(c)) {
            if (stands_alone(c)) finish_word(vocabulary, &current, &tokens);
            append(&current, folded(c));
            if (stands_alone(c)) finish_word(vocabulary, &current, &tokens);
        }
    }
    finish_word(vocabulary, &current, &tokens);
    ids[0] = vocabulary->opening;
    ids[tokens.count] = vocabulary->closing;
    return tokens.count + 1;
}
