#ifndef MINILM_H
#define MINILM_H

#include <tenon.h>

enum { MINILM_WIDTH = 384, MINILM_MOST_TOKENS = 256 };

// all-MiniLM-L6-v2's unit vector for each row of the token `ids`, [sentences, tokens]. Rows are padded with zeros.
tn_tensor minilm(tn_tensor_map weights, tn_tensor ids);

#endif
