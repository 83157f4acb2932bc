// Data sets, and what transforms their batches.

#ifndef TENON_TORCH_DATASETS_HPP
#define TENON_TORCH_DATASETS_HPP

#include <fstream>

#include "create.hpp"

namespace torch::data {

template <typename Data = Tensor, typename Target = Tensor> struct Example {
    Example() = default;
    Example(Data data, Target target) : data(std::move(data)), target(std::move(target)) {}

    Data data;
    Target target;
};

/// An example without a target.
struct TensorExample {
    TensorExample(Tensor data) : data(std::move(data)) {}

    Tensor data;
};

namespace transforms {

/// Makes one example of a batch of them.
template <typename T = Example<>> struct Stack {
    T apply_batch(const std::vector<T> &examples) {
        TensorList data, targets;
        for (const T &example : examples) {
            data.push_back(example.data);
            targets.push_back(example.target);
        }
        return {torch::stack(data), torch::stack(targets)};
    }
};

template <> struct Stack<TensorExample> {
    TensorExample apply_batch(const std::vector<TensorExample> &examples) {
        TensorList data;
        for (const TensorExample &example : examples) data.push_back(example.data);
        return torch::stack(data);
    }
};

/// Changes the data of each example.
template <typename Target = Tensor> struct TensorTransform {
    virtual ~TensorTransform() = default;
    virtual Tensor operator()(Tensor input) = 0;

    std::vector<Example<Tensor, Target>> apply_batch(std::vector<Example<Tensor, Target>> examples) {
        for (auto &example : examples) example.data = (*this)(std::move(example.data));
        return examples;
    }
};

/// Subtracts a mean from each channel of `[channels, height, width]`, and divides by a deviation.
template <typename Target = Tensor> struct Normalize : TensorTransform<Target> {
    Normalize(double mean, double deviation) : Normalize(std::vector{mean}, std::vector{deviation}) {}
    Normalize(const std::vector<double> &means, const std::vector<double> &deviations)
        : mean(torch::tensor(means).view({-1, 1, 1})), stddev(torch::tensor(deviations).view({-1, 1, 1})) {}

    Tensor operator()(Tensor input) override { return input.sub(mean).div(stddev); }

    Tensor mean, stddev;
};

}  // namespace transforms

namespace datasets {

/// The batches of `Source`, after `Transform`.
template <typename Source, typename Transform> struct MapDataset {
    auto get_batch(const std::vector<size_t> &indices) { return transform.apply_batch(source.get_batch(indices)); }
    [[nodiscard]] optional<size_t> size() const { return source.size(); }
    template <typename Next> MapDataset<MapDataset, Next> map(Next next) const { return {*this, std::move(next)}; }

    Source source;
    Transform transform;
};

template <typename Self, typename SingleExample = Example<>> struct Dataset {
    using ExampleType = SingleExample;

    virtual ~Dataset() = default;
    virtual SingleExample get(size_t index) = 0;
    [[nodiscard]] virtual optional<size_t> size() const = 0;

    std::vector<SingleExample> get_batch(const std::vector<size_t> &indices) {
        std::vector<SingleExample> examples;
        examples.reserve(indices.size());
        for (const size_t index : indices) examples.push_back(get(index));
        return examples;
    }

    template <typename Transform> MapDataset<Self, Transform> map(Transform transform) & {
        return {static_cast<Self &>(*this), std::move(transform)};
    }
    template <typename Transform> MapDataset<Self, Transform> map(Transform transform) && {
        return {static_cast<Self &&>(*this), std::move(transform)};
    }
};

/// The slices of a tensor along its first dimension.
struct TensorDataset : Dataset<TensorDataset, TensorExample> {
    explicit TensorDataset(Tensor tensor) : tensor(std::move(tensor)) {}

    TensorExample get(size_t index) override { return tensor[static_cast<int64_t>(index)]; }
    [[nodiscard]] optional<size_t> size() const override { return tensor.size(0); }

    Tensor tensor;
};

/// Digits from 0 to 1, from the four unpacked IDX files in a folder.
class MNIST : public Dataset<MNIST> {
public:
    enum class Mode { kTrain, kTest };

    explicit MNIST(const std::string &folder, Mode mode = Mode::kTrain) {
        const std::string stem = folder + (mode == Mode::kTrain ? "/train" : "/t10k");
        images_ = read_bytes(stem + "-images-idx3-ubyte", 3).unsqueeze(1).to(kFloat).div(255);
        targets_ = read_bytes(stem + "-labels-idx1-ubyte", 1).to(kLong);
        TORCH_CHECK(images_.size(0) == targets_.size(0), folder, " has ", images_.size(0), " images and ",
                    targets_.size(0), " labels");
    }

    Example<> get(size_t index) override {
        return {images_[static_cast<int64_t>(index)], targets_[static_cast<int64_t>(index)]};
    }
    [[nodiscard]] optional<size_t> size() const override { return images_.size(0); }
    [[nodiscard]] const Tensor &images() const { return images_; }
    [[nodiscard]] const Tensor &targets() const { return targets_; }

private:
    static Tensor read_bytes(const std::string &path, int rank) {
        std::ifstream file(path, std::ios::binary);
        if (!file) throw tenon::IoError("cannot read " + path);
        const auto number = [&] {
            int64_t value = 0;
            for (int byte = 0; byte < 4; byte++) value = value * 256 + file.get();
            return value;
        };
        const bool has_bytes = number() == 0x800 + rank;
        IntArrayRef sizes;
        for (int dim = 0; dim < rank; dim++) sizes.push_back(number());
        if (!has_bytes || !file)
            throw tenon::FormatError(path + " is no IDX file of bytes with the rank " + std::to_string(rank));
        Tensor bytes = torch::empty(sizes, kByte);
        if (!file.read(static_cast<char *>(bytes.data_ptr()), bytes.numel()))
            throw tenon::FormatError(path + " is cut short");
        return bytes;
    }

    Tensor images_, targets_;
};

}  // namespace datasets

using datasets::Dataset;

}  // namespace torch::data

#endif  // TENON_TORCH_DATASETS_HPP
