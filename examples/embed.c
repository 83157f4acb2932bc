// Ranks sentences by how near they are in meaning to a query: embed [-o FILE] FOLDER QUERY SENTENCE...
//
// FOLDER holds model.safetensors and vocab.txt, from
//     hf download sentence-transformers/all-MiniLM-L6-v2 model.safetensors vocab.txt --local-dir FOLDER
// With -o the embeddings are also saved, the query's first, in the format that FILE's extension names.

#include <string.h>

#include "check.h"
#include "minilm.h"
#include "wordpiece.h"

// A row of token ids for each text, padded with zeros to the longest.
static tn_tensor tokenize(const char *vocabulary_path, char **texts, int count) {
    wordpiece *vocabulary = wordpiece_open(vocabulary_path);
    if (!vocabulary) {
        fprintf(stderr, "%s: cannot read a BERT vocabulary\n", vocabulary_path);
        exit(EXIT_FAILURE);
    }
    int64_t(*rows)[MINILM_MOST_TOKENS] = calloc((size_t)count, sizeof *rows);
    if (!rows) {
        perror("embed");
        exit(EXIT_FAILURE);
    }
    size_t longest = 0;
    for (int row = 0; row < count; row++) {
        size_t length = wordpiece_encode(vocabulary, texts[row], rows[row], MINILM_MOST_TOKENS);
        longest = length > longest ? length : longest;
    }
    wordpiece_close(vocabulary);

    tn_tensor ids;
    int64_t sizes[] = {count, (int64_t)longest}, strides[] = {MINILM_MOST_TOKENS, 1};
    check(tn_tensor_from_blob(rows, TN_I64, sizes, strides, 2, free, rows, &ids));
    return ids;
}

static void save(const char *path, tn_tensor embeddings) {
    tn_tensor_map file;
    check(tn_tensor_map_new(&file));
    check(tn_tensor_map_set(file, "embeddings", embeddings));
    check(tn_save(path, file));
}

// The first embedding is the query's. They are unit vectors, so their dot products are cosines.
static void print_ranking(tn_tensor embeddings, char **sentences, int count) {
    tn_tensor query, others, cosines, order;
    check(tn_select_tll(embeddings, 0, 0, &query));
    check(tn_narrow_tlll(embeddings, 0, 1, count, &others));
    check(tn_mv_tt(others, query, &cosines));
    check(tn_sort_tlb(cosines, 0, /* descending */ true, &cosines, &order));
    for (int rank = 0; rank < count; rank++) {
        tn_tensor cosine, index;
        check(tn_select_tll(cosines, 0, rank, &cosine));
        check(tn_select_tll(order, 0, rank, &index));
        printf("%6.3f  %s\n", number(cosine), sentences[(int)number(index)]);
    }
}

int main(int argc, char **argv) {
    const char *output = argc > 2 && strcmp(argv[1], "-o") == 0 ? argv[2] : NULL;
    int first = output ? 3 : 1, count = argc - first - 1;
    if (count < 2) {
        fprintf(stderr, "usage: %s [-o FILE] FOLDER QUERY SENTENCE...\n", argv[0]);
        return EXIT_FAILURE;
    }
    char path[4096], *folder = argv[first], **texts = argv + first + 1;
    tn_tensor_map weights;
    check(tn_scope_begin());
    snprintf(path, sizeof path, "%s/model.safetensors", folder);
    check(tn_load(path, &weights));
    snprintf(path, sizeof path, "%s/vocab.txt", folder);
    tn_tensor embeddings = minilm(weights, tokenize(path, texts, count));

    if (output) save(output, embeddings);
    print_ranking(embeddings, texts + 1, count - 1);
    check(tn_scope_end());
}
