// Batches of a data set, through a `tenon::Loader`.

#ifndef TENON_TORCH_LOADER_HPP
#define TENON_TORCH_LOADER_HPP

#include <map>
#include <mutex>

#include "tensor.hpp"

namespace torch::data {

namespace samplers {

/// Which samples an epoch has, and in what order.
struct Sampler {
    Sampler(size_t size, optional<uint64_t> seed) : size(size), seed(seed) {}

    size_t size;
    /// Absent for the samples' own order.
    optional<uint64_t> seed;
};

struct SequentialSampler : Sampler {
    explicit SequentialSampler(size_t size) : Sampler(size, nullopt) {}
};

struct RandomSampler : Sampler {
    explicit RandomSampler(size_t size) : Sampler(size, torch::randint(INT64_MAX, {1}, kLong).item<uint64_t>()) {}
};

}  // namespace samplers

/// With any `workers`, one thread fetches two batches ahead for each.
struct DataLoaderOptions {
    DataLoaderOptions(size_t batch_size = 1) : batch_size_(batch_size) {}
    TORCH_ARG(size_t, batch_size);
    TORCH_ARG(size_t, workers) = 0;
    TORCH_ARG(bool, drop_last) = false;
};

/// Each `begin` starts the next epoch.
template <typename Dataset> class DataLoader {
public:
    using Batch = decltype(std::declval<Dataset &>().get_batch({}));

    DataLoader(Dataset dataset, const samplers::Sampler &sampler, const DataLoaderOptions &options)
        : dataset_(std::move(dataset)),
          native_([this](const tenon::Tensors &indices) { return fetch(indices[0]); },
                  static_cast<int64_t>(sampler.size), static_cast<int64_t>(options.batch_size()),
                  sampler.seed.has_value(), sampler.seed.value_or(0), options.drop_last()) {
        native_.prefetch(static_cast<int64_t>(2 * options.workers()));
    }

    class Iterator {
    public:
        Iterator(DataLoader *loader, optional<Batch> batch) : loader_(loader), batch_(std::move(batch)) {}
        Batch &operator*() { return batch_.value(); }
        Batch *operator->() { return &batch_.value(); }
        Iterator &operator++() {
            batch_ = loader_->next();
            return *this;
        }
        bool operator==(const Iterator &other) const { return batch_.has_value() == other.batch_.has_value(); }
        bool operator!=(const Iterator &other) const { return !(*this == other); }

    private:
        DataLoader *loader_;
        optional<Batch> batch_;
    };

    Iterator begin() {
        native_.start(epoch_++);
        return {this, next()};
    }
    Iterator end() { return {this, nullopt}; }

private:
    /// A batch may be of any type, so it waits here, and Tenon carries only its number.
    tenon::Tensor fetch(const tenon::Tensor &indices) {
        Batch batch = dataset_.get_batch(indices.to_vector<size_t>());
        const std::lock_guard guard(lock_);
        waiting_.emplace(fetched_, std::move(batch));
        return tenon::Tensor::from_scalar(fetched_++);
    }

    optional<Batch> next() {
        const tenon::Tensors number = native_.next();
        if (number.empty()) return nullopt;
        const std::lock_guard guard(lock_);
        const auto found = waiting_.find(number[0].item<int64_t>());
        Batch batch = std::move(found->second);
        // Those before it belong to an epoch that was left early.
        waiting_.erase(waiting_.begin(), std::next(found));
        return batch;
    }

    Dataset dataset_;
    std::mutex lock_;
    std::map<int64_t, Batch> waiting_;
    int64_t fetched_ = 0;
    int64_t epoch_ = 0;
    // It goes first, and waits for its thread, which uses all the above.
    tenon::Loader native_;
};

template <typename Dataset>
std::unique_ptr<DataLoader<Dataset>> make_data_loader(Dataset dataset, const samplers::Sampler &sampler,
                                                      const DataLoaderOptions &options) {
    return std::make_unique<DataLoader<Dataset>>(std::move(dataset), sampler, options);
}

template <typename Sampler = samplers::RandomSampler, typename Dataset>
std::unique_ptr<DataLoader<Dataset>> make_data_loader(Dataset dataset, const DataLoaderOptions &options = {}) {
    const optional<size_t> size = dataset.size();
    TORCH_CHECK(size.has_value(), "make_data_loader: the data set has no size");
    return make_data_loader(std::move(dataset), Sampler(size.value_or(0)), options);
}

}  // namespace torch::data

#endif  // TENON_TORCH_LOADER_HPP
