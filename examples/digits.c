// Trains a small convolutional network to read handwritten digits: digits CSV [CHECKPOINT]
//
// Each row of CSV has 8x8 pixels from 0 to 16, and then the digit. scikit-learn ships such a file as
// sklearn/datasets/data/digits.csv.gz: "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak,
// from the UCI Machine Learning Repository (CC BY 4.0).

#include "check.h"

enum { COLUMNS = 65, MOST_ROWS = 10000, EPOCHS = 20, BATCH = 32 };

typedef struct {
    tn_tensor images, digits;
} Examples;

static tn_tensor read_table(const char *path, int64_t *rows) {
    static float cells[MOST_ROWS * COLUMNS];
    int64_t count = 0;
    FILE *file = fopen(path, "r");
    while (file && count < MOST_ROWS * COLUMNS && fscanf(file, "%f,", &cells[count]) == 1) count++;
    if (!file || !feof(file) || count % COLUMNS != 0 || count < 5 * BATCH * COLUMNS) {
        fprintf(stderr, "%s: expected from %d to %d rows of %d numbers\n", path, 5 * BATCH, MOST_ROWS, COLUMNS);
        exit(EXIT_FAILURE);
    }
    fclose(file);
    tn_tensor table;
    *rows = count / COLUMNS;
    check(tn_tensor_from_data(cells, TN_F32, TN_INTS(*rows, COLUMNS), &table));
    return table;
}

// The examples at `count` of the positions in `order`.
static Examples take(tn_tensor table, tn_tensor order, int64_t start, int64_t count) {
    tn_tensor rows, images, digits;
    check(tn_narrow_tlll(order, 0, start, count, &rows));
    check(tn_index_select_tlt(table, 0, rows, &rows));
    check(tn_narrow_tlll(rows, 1, 0, COLUMNS - 1, &images));
    check(tn_reshape_tl(images, TN_INTS(count, 1, 8, 8), &images));
    check(tn_div_ts(images, TN_INT(16), &images));
    check(tn_select_tll(rows, 1, -1, &digits));
    check(tn_to_ts(digits, TN_I64, &digits));
    return (Examples){images, digits};
}

static tn_layer network(void) {
    tn_layer layers[9], model;
    check(tn_layer_conv2d(1, 16, TN_INTS(3), TN_INTS(1), TN_INTS(1), TN_INTS(1), 1, false, NULL, &layers[0]));
    check(tn_layer_batch_norm(16, 1e-5, 0.1, NULL, &layers[1]));
    check(tn_layer_activation("relu", &layers[2]));
    check(tn_layer_conv2d(16, 32, TN_INTS(3), TN_INTS(1), TN_INTS(1), TN_INTS(1), 1, true, NULL, &layers[3]));
    check(tn_layer_activation("relu", &layers[4]));
    check(tn_layer_max_pool2d(2, 2, 0, &layers[5]));
    check(tn_layer_flatten(&layers[6]));
    check(tn_layer_dropout(0.2, &layers[7]));
    check(tn_layer_linear(32 * 4 * 4, 10, true, NULL, &layers[8]));
    check(tn_layer_sequential(layers, 9, &model));
    return model;
}

static double train(tn_layer model, tn_optimizer optimizer, Examples batch) {
    tn_tensor loss;
    check(tn_layer_forward(model, batch.images, &loss));
    check(tn_cross_entropy_loss_tt(loss, batch.digits, &loss));
    check(tn_optimizer_zero_grad(optimizer));
    check(tn_tensor_backward(loss));
    check(tn_optimizer_step(optimizer));
    return number(loss);
}

static double accuracy(tn_layer model, Examples examples) {
    tn_tensor x;
    check(tn_layer_set_training(model, false));
    check(tn_layer_forward(model, examples.images, &x));
    check(tn_argmax_tl(x, TN_SOME_INT(1), &x));
    check(tn_eq_tt(x, examples.digits, &x));
    check(tn_mean_ts(x, TN_F64, &x));
    return number(x);
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        fprintf(stderr, "usage: %s CSV [CHECKPOINT]\n", argv[0]);
        return EXIT_FAILURE;
    }
    int64_t rows;
    tn_tensor order;
    tn_tensor_map tensors;
    tn_optimizer optimizer;
    check(tn_scope_begin());
    check(tn_manual_seed(1));
    tn_tensor table = read_table(argv[1], &rows);
    check(tn_randperm_l(rows, &order));
    int64_t held_out = rows / 5, batches = (rows - held_out) / BATCH;
    Examples test = take(table, order, 0, held_out);
    check(tn_narrow_tlll(order, 0, held_out, rows - held_out, &order));
    check(tn_index_select_tlt(table, 0, order, &table));

    tn_layer model = network();
    check(tn_layer_parameters(model, &tensors));
    check(tn_optimizer_adamw(tensors, 0.005, 0.9, 0.999, 1e-8, 0.01, &optimizer));
    check(tn_optimizer_set_cosine_decay(optimizer, EPOCHS * batches, 0));
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        double total = 0;
        check(tn_randperm_l(rows - held_out, &order));
        for (int64_t batch = 0; batch < batches; batch++) {
            check(tn_scope_begin());
            total += train(model, optimizer, take(table, order, batch * BATCH, BATCH));
            check(tn_scope_end());
        }
        printf("\repoch %2d of %d  loss %.4f", epoch, EPOCHS, total / (double)batches);
        fflush(stdout);
    }
    printf("\n%.1f%% right on %d held-out images\n", 100 * accuracy(model, test), (int)held_out);

    if (argc == 3) {
        check(tn_tensor_map_new(&tensors));
        check(tn_layer_save(model, tensors, ""));
        check(tn_save(argv[2], tensors));
    }
    check(tn_scope_end());
}
