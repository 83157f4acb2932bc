// The WordPiece tokenizer of uncased BERT models.
//
// It agrees with the original on ASCII, the Latin letters up to U+017F, common punctuation and Chinese characters.
// Other scripts are neither lowered nor stripped of accents, so give those in lower case.

#ifndef WORDPIECE_H
#define WORDPIECE_H

#include <stddef.h>
#include <stdint.h>

typedef struct wordpiece wordpiece;

// Reads a vocab.txt, which has a token on each line. NULL if it cannot be read or lacks BERT's special tokens.
wordpiece *wordpiece_open(const char *path);

void wordpiece_close(wordpiece *vocabulary);

// Writes [CLS], as many tokens of the UTF-8 `text` as fit, and [SEP]. Returns how many that is, from 2 to `capacity`.
size_t wordpiece_encode(const wordpiece *vocabulary, const char *text, int64_t *ids, size_t capacity);

#endif
