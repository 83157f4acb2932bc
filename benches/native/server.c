// Usage: server THREADS SECONDS WIDTH MOST_ROWS. Threads share one perceptron, and each answers requests of up to
// MOST_ROWS rows. Prints the requests a second, the median and 99th-percentile latency in microseconds, and the
// resident megabytes after the first tenth of the time and at the end.

#define _POSIX_C_SOURCE 200809L

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call) ((call) ? fprintf(stderr, "%s\n", tn_last_error_message()), exit(1) : (void)0)

// Latencies are counted in bins, of which each doubling has eight.
enum { BINS_PER_OCTAVE = 8, BINS = 40 * BINS_PER_OCTAVE, MOST_THREADS = 64 };

static tn_layer model;
static int64_t width, most_rows;
static atomic_bool has_ended;

struct worker {
    _Alignas(128) pthread_t thread;
    unsigned seed;
    long counts[BINS];
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *serve(void *argument) {
    struct worker *worker = argument;
    float *request = calloc((size_t)(most_rows * width), sizeof(float));
    float *answer = calloc((size_t)(most_rows * width), sizeof(float));
    bool was_recording;
    CHECK(tn_set_grad_enabled(false, &was_recording));
    for (double start = now(), end; !atomic_load(&has_ended); start = end) {
        const int64_t sizes[] = {1 + rand_r(&worker->seed) % most_rows, width};
        tn_tensor x, y;
        CHECK(tn_tensor_from_data(request, TN_F32, sizes, 2, &x));
        CHECK(tn_layer_forward(model, x, &y));
        CHECK(tn_tensor_copy_to(y, answer, (size_t)(sizes[0] * width) * sizeof(float)));
        CHECK(tn_tensor_release(x) || tn_tensor_release(y));
        end = now();
        worker->counts[(int)(BINS_PER_OCTAVE * log2(1 + 1e9 * (end - start)))]++;
    }
    free(request);
    free(answer);
    return NULL;
}

static double resident_after(double seconds) {
    nanosleep(&(struct timespec){(time_t)seconds, (long)(1e9 * fmod(seconds, 1))}, NULL);
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*d %ld", &pages) != 1) exit(1);
    fclose(file);
    return (double)(pages * sysconf(_SC_PAGESIZE)) / 1e6;
}

static double microseconds_at(double share, const long *counts, long total) {
    int bin = 0;
    for (long seen = counts[0]; (double)seen < share * (double)total; seen += counts[bin]) bin++;
    return exp2((bin + 0.5) / BINS_PER_OCTAVE) / 1e3;
}

int main(int count, char **words) {
    if (count != 5 || atoi(words[1]) > MOST_THREADS) return 2;
    const int threads = atoi(words[1]);
    const double seconds = atof(words[2]);
    width = atol(words[3]);
    most_rows = atol(words[4]);

    tn_layer layers[5];
    for (int i = 0; i < 5; i++) {
        CHECK(i % 2 ? tn_layer_activation("relu", &layers[i]) : tn_layer_linear(width, width, true, NULL, &layers[i]));
    }
    CHECK(tn_layer_sequential(layers, 5, &model) || tn_set_num_threads(1));

    static struct worker workers[MOST_THREADS];
    const double start = now();
    for (int i = 0; i < threads; i++) {
        workers[i].seed = (unsigned)i;
        pthread_create(&workers[i].thread, NULL, serve, &workers[i]);
    }
    const double early = resident_after(0.1 * seconds), late = resident_after(0.9 * seconds);
    atomic_store(&has_ended, true);
    long counts[BINS] = {0}, total = 0;
    for (int i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        for (int bin = 0; bin < BINS; bin++) counts[bin] += workers[i].counts[bin], total += workers[i].counts[bin];
    }
    printf("%.0f %.2f %.2f %.1f %.1f\n", (double)total / (now() - start), microseconds_at(0.5, counts, total),
           microseconds_at(0.99, counts, total), early, late);
}
