// The C++ binding, as a user would write with it.

#include <atomic>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <sstream>
#include <tenon.hpp>
#include <thread>

using namespace tenon;
using Ints = std::vector<int64_t>;
using Reals = std::vector<double>;

static std::atomic<int> failures;

static void expect(bool holds, const char *text, int line) {
    if (!holds) std::cerr << "line " << line << ": " << text << "\n", failures++;
}
#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__, __LINE__)

template <typename Kind, typename Body> bool throws(const std::string &part, Body body) try {
    body();
    return false;
} catch (const Kind &error) {
    return std::string(error.what()).find(part) != std::string::npos;
}

static Ints ints(const Tensor &x) { return x.to_vector<int64_t>(); }
static Reals reals(const Tensor &x) { return x.to_vector<double>(); }

static void arithmetic() {
    auto x = tenon::ones({3, 7});
    std::ostringstream text;
    text << tenon::matmul(x + x, x.t()).sum();
    EXPECT(text.str().find("126.") != std::string::npos);

    const Tensor y = tensor({1.0f, 2.0f, 4.0f});
    EXPECT(reals(8 / y - 1) == Reals{7, 3, 1} && (1 - y * 0.5).dtype() == DType::F32);
    EXPECT((y > 1).to_vector<bool>() == std::vector{false, true, true} && ints(-tensor({7}) % 3) == Ints{2});
    Tensor same = y;  // NOLINT(performance-unnecessary-copy-initialization): copies share their elements
    same += 1;
    EXPECT(reals(y.mul_(2)) == Reals{4, 6, 10});
    EXPECT((tensor({INT64_MAX}) - 1).item<int64_t>() == INT64_MAX - 1);
    EXPECT(full({}, std::complex(1.0, 2.0)).item<std::complex<double>>() == std::complex(1.0, 2.0));
    const Tensor out = empty({0});
    add_out(out, y, y, 2);
    EXPECT(reals(out) == Reals{12, 18, 30});
    std::array<float, 2> host{1, 2};
    EXPECT(from_blob(host.data(), {2}).neg_().data<float>() == host.data() && host[1] == -2);
}

static void overloads() {
    const Tensor x = arange(6, DType::F64).reshape({2, 3});
    EXPECT(ints(x.sum(0)) == Ints{3, 5, 7} && x.sum({0, 1}, true).shape() == Ints{1, 1});
    EXPECT(x.sum(DType::I32).dtype() == DType::I32 && x.sum(std::nullopt, true).rank() == 2);
    EXPECT(reals(x.var(1)) == Reals{1, 1} && reals(x.var(0, false)) == Reals{2.25, 2.25, 2.25});
    EXPECT(x.var().item<double>() == 3.5 && x.var(false).rank() == 0 && reals(x.var(1, 2)) == Reals{2, 2});
    const auto [values, indices] = x.max(1);
    EXPECT(ints(values) == Ints{2, 5} && ints(indices) == Ints{2, 2} && x.max().item<int>() == 5);
    EXPECT(ints(x.argsort(1, true)[0]) == Ints{2, 1, 0} && x.unsqueeze(0).squeeze(0).rank() == 2);
    EXPECT(x.tensor_split(3, 1).size() == 3 && x.tensor_split({1}, 1)[1].size(1) == 2);
    EXPECT(ints(x.clamp(std::nullopt, 1)[0]) == Ints{0, 1, 1} && ints(x.clamp(x[1])[0]) == Ints{3, 4, 5});
    EXPECT(ints(div(x, 2, "floor")[1]) == Ints{1, 2, 2} && cat({x, x}, 1).shape() == Ints{2, 6});
    const Tensor image = ones({1, 1, 4, 4}), kernel = ones({1, 1, 3, 3});
    EXPECT(conv2d(image, kernel).size(3) == 2 && conv2d(image, kernel, std::nullopt, 1, "same").size(3) == 4);
    EXPECT(ints(conv2d(image, kernel, std::optional(ones({1})), {2, 1}, {0})) == Ints{10, 10});
    EXPECT(mse_loss(x, x + 1, LossReduction::Sum).item<int>() == 6);
    EXPECT(equal(randn({4}, Generator(7)), randn({4}, Generator(7))) && !equal(randn({4}), randn({4})));
}

static void indexing() {
    const Tensor x = arange(24).reshape({2, 3, 4});
    EXPECT(x[1][-1][0].item<int>() == 20 && ints(x[{0, Slice(1), 2}]) == Ints{6, 10});
    EXPECT(x[{ellipsis, new_axis, Slice(1, 3)}].shape() == Ints{2, 3, 1, 2});
    EXPECT(ints(x[{0, 0, Slice({}, {}, -2)}]) == Ints{3, 1} && ints(x[x > 21]) == Ints{22, 23});
    EXPECT(ints(x[{Slice(), tensor<int64_t>({2, 0}), 1}]) == Ints{9, 1, 21, 13});
    EXPECT(ints(x[{x[{ellipsis, 0}] == 16, tensor<int64_t>({3})}]) == Ints{19});
    x.assign({0, Slice(), 0}, -1);
    x.assign({x > 1}, 0);
    EXPECT(x.sum().item<int>() == -2);
    EXPECT(throws<IndexError>("too many", [&] { x[{0, 0, 0, 0}]; }));
}

static void bool_indices() {
    const Tensor x = arange(3), grid = arange(6).reshape({2, 3});
    EXPECT(x[true].shape() == Ints{1, 3} && ints(x[true]) == Ints{0, 1, 2} && x[false].shape() == Ints{0, 3});
    EXPECT(grid[{Slice(), true}].shape() == Ints{2, 1, 3} && grid[{true, true}].shape() == Ints{1, 2, 3});
    EXPECT(grid[{1, true}].shape() == Ints{1, 3} && grid[{ellipsis, false}].shape() == Ints{2, 3, 0});
    EXPECT(ints(grid[{true, tensor<int64_t>({1, 0}), 2}]) == Ints{5, 2} && x[x.sum() > 0].shape() == Ints{1, 3});
    x[false] = 7;
    EXPECT(ints(x) == Ints{0, 1, 2});
    x[true] = 7;
    EXPECT(ints(x) == Ints{7, 7, 7});
    EXPECT(throws<IndexError>("out of range", [&] { x[SIZE_MAX]; }));
}

static void assignment() {
    auto x = zeros({2, 2});
    x[0] = ones({2});
    EXPECT(ints(x) == Ints{1, 1, 0, 0});
    x[1][0] = 5;
    x.t()[1] = x[{Slice(), 0}];
    x.diagonal() = tensor({2, 3});
    EXPECT(ints(x) == Ints{2, 1, 5, 3});
    x[x > 4] = 0;
    x[x == 1] += x[x == 3];
    x[1][tensor<int64_t>({0})] -= 1;
    EXPECT(ints(x) == Ints{2, 4, -1, 3});
    x[tensor<int64_t>({1, 0})] = x;
    EXPECT(ints(x) == Ints{-1, 3, 2, 4});
    EXPECT(throws<ShapeError>("3", [&] { x[0] = ones({3}); }));

    auto row = x[0];
    auto picked = x[x > 0];
    row = zeros({2});
    picked += 1;
    EXPECT(ints(x) == Ints{-1, 3, 2, 4} && ints(picked) == Ints{4, 3, 5});

    const Tensor w = ones({1}, Options().requires_grad()), y = zeros({3});
    y[0] = w[0] * 2;
    y[tensor<int64_t>({1, 2})] = w * 3;
    y.sum().backward();
    EXPECT(ints(*w.grad()) == Ints{8});
}

static void gradients() {
    const Tensor x = full({2}, 3.0, Options(DType::F64).requires_grad());
    EXPECT(reals(*grad({(x * x).sum()}, {x})[0]) == Reals{6, 6});
    {
        const NoGrad off;
        EXPECT(!(x * 2).requires_grad());
        const EnableGrad on;
        EXPECT((x * 2).requires_grad());
    }
    const auto square = [](const Tensors &in) { return in[0] * in[0]; };
    const auto tenfold = [](const Tensors &in) { return Tensors{in[0] * in[1] * 10}; };
    x.add_hook([](const Tensors &in) { return in[0] + 1; });
    custom(square, tenfold, true, false, {x})[0].sum().backward();
    EXPECT(reals(*x.grad()) == Reals{31, 31});
    EXPECT(reals(jacobian(square, {x.detach()})[0]) == Reals{6, 0, 0, 6});
    const auto failing = [](const Tensors &) -> Tensor { throw std::logic_error("no way"); };
    EXPECT(throws<CallbackError>("no way", [&] { checkpoint(failing, {x}); }));
}

static void compiled_functions() {
    int runs = 0;
    const auto f = compile([&](const Tensor &x, const Tensor &y) {
        runs++;
        return std::pair(x * x + y, x.sum());
    });
    for (const double value : {1.0, 2.0, 3.0}) {
        const auto [squares, total] = f(full({2}, value), ones({2}));
        EXPECT(reals(squares) == Reals(2, value * value + 1) && total.item<double>() == 2 * value);
    }
    EXPECT(runs == 1 && ints(f(ones({3}), ones({3})).second) == Ints{3} && runs == 2);
    EXPECT(f.describe().find("mul, add") != std::string::npos && f.describe("graphviz").find("digraph") == 0);
    EXPECT(throws<CallbackError>("takes 2 tensors, but got 1", [&] { f.call({ones({1})}); }));

    const auto joined = compile([](const Tensors &parts) { return cat(parts).chunk(2); });
    EXPECT(ints(joined({ones({1}), zeros({3})})[0]) == Ints{1, 0} && joined({ones({2})}).size() == 2);
    const Tensor total = zeros({1});
    const auto increment = compile([&] { total.add_(1); });
    for (int i = 0; i < 3; i++) increment();
    EXPECT(ints(total) == Ints{3});
    const Layer layer = Layer::linear(3, 2);
    EXPECT(allclose(compile(layer)(ones({1, 3})), layer(ones({1, 3}))));
    EXPECT(reals(jacobian(compile([](const Tensor &x) { return x * x; }), {tensor({3.0})})[0]) == Reals{6});

    const auto magnitude = [](const Tensor &x) { return x.item<double>() < 0 ? -x : x; };
    const auto lenient = compile(magnitude);
    EXPECT(ints(lenient(tensor({1.0}))) == Ints{1} && ints(lenient(tensor({-2.0}))) == Ints{2});
    EXPECT(lenient.describe().find("not compiled") == 0);
    EXPECT(throws<ArgumentError>("reads the elements", [&] { compile(magnitude, true)(ones({1})); }));
}

static void exceptions_in_bodies() {
    const auto f = compile(vmap([](const Tensor &x, const Tensor &y) {
        if (x.numel() == 1) throw std::domain_error("too few");
        return x + y;
    }));
    EXPECT(throws<std::domain_error>("too few", [&] { f(ones({2, 1}), ones({2, 1})); }));
    EXPECT(throws<ShapeError>("add", [&] { f(ones({2, 2}), ones({2, 3})); }));
    for (int i = 0; i < 2; i++) EXPECT(ints(f(ones({2, 2}), ones({2, 2}))) == Ints{2, 2, 2, 2});
}

static void a_compiled_step_learns() {
    const Layer layer = Layer::linear(2, 1);
    const Optimizer optimizer = Optimizer::sgd(layer.parameters(), 0.1);
    int runs = 0;
    const auto body = [&](const Tensor &x, const Tensor &y) {
        runs++;
        optimizer.zero_grad();
        const Tensor loss = mse_loss(layer(x), y);
        loss.backward();
        optimizer.step();
        return loss.detach();
    };
    const auto step = compile(body, true);
    Reals losses;
    for (int i = 0; i < 200; i++) {
        const Tensor x = randn({32, 2});
        losses.push_back(step(x, matmul(x, tensor({2.0f, -3.0f}).unsqueeze(1))).item<double>());
    }
    EXPECT(runs == 1 && losses.front() > 1 && losses.back() < 1e-6);
}

static void mapped_functions() {
    const Tensor rows = arange(1, 7, DType::F64).reshape({3, 2}), w = ones({2}, Options(DType::F64).requires_grad());
    const auto slope = [](const Tensor &w, const Tensor &x) { return *grad({dot(w, x).square()}, {w})[0]; };
    const auto slopes = vmap(slope, {unbatched, 0}), fast = compile(slopes, true);
    for (const auto &f : {slopes, fast, fast}) EXPECT(ints(f(w, rows)) == Ints{6, 12, 42, 56, 110, 132});

    const auto both = [](const Tensor &x, const Tensor &y) { return std::array{x.flip({0}), -y}; };
    const auto [flipped, negated] = vmap(both, {1, unbatched}, {-1, unbatched})(rows, w);
    EXPECT(ints(flipped) == Ints{5, 6, 3, 4, 1, 2} && ints(negated) == Ints{-1, -1});
    EXPECT(ints(vmap([](const Tensor &x) { return x.sum(); }, {0})(rows)) == Ints{3, 7, 11});
}

static void lazy_mode() {
    Tensor picked, doubled;
    {
        const Lazy guard;
        picked = ones({2}).index_select(0, tensor<int64_t>({9}));
        doubled = ones({2}) * 2;
        EXPECT(is_lazy() && throws<ShapeError>("add", [&] { doubled + ones({3}); }));
    }
    EXPECT(!is_lazy() && ints(doubled.realize()) == Ints{2, 2});
    EXPECT(throws<IndexError>("index_select", [&] { picked.realize(); }));
    EXPECT(throws<IndexError>("index_select", [&] { realize({doubled, picked}); }));
}

static void files_and_traces(const std::string &folder) {
    const Layer layer = Layer::sequential({Layer::linear(3, 2), Layer::activation("relu")}), twin = Layer::linear(3, 2);
    const TensorMap state;
    layer.save(state);
    save(folder + "/state.safetensors", state);
    twin.load(load(folder + "/state.safetensors"), "0.");
    EXPECT(equal(twin.parameters().get("weight"), state.get(state.name(0))));
    {
        const Trace trace("tree", false, folder + "/trace.txt");
        const TraceContext context("block");
        layer(ones({1, 3}));
    }
    std::ostringstream text;
    text << std::ifstream(folder + "/trace.txt").rdbuf();
    EXPECT(text.str().find("block") < text.str().find("relu"));
    EXPECT(throws<IoError>("missing", [&] { load(folder + "/missing"); }));
}

// These run in the folder ffi-tests/models.
static void models() {
    const Model model = Model::load("affine.onnx");
    const Tensor row = ones({1, 3});
    EXPECT(reals(model(row)[0]) == Reals{19, 32} && reals(model(Tensors{row * 2})[0]) == Reals{28, 44});
    EXPECT(model.describe().find("plan for") != std::string::npos);
    EXPECT(throws<ShapeError>("f32[batch,3]", [&] { model(ones({3})); }));
    EXPECT(throws<ArgumentError>("2 inputs", [&] { model(row, row); }));

    model.weights().get("bias").zero_();
    const TensorMap inputs;
    inputs.set("x", row);
    EXPECT(reals(model(inputs).get("y")) == Reals{9, 12});

    std::ostringstream file;
    file << std::ifstream("affine.onnx", std::ios::binary).rdbuf();
    const std::string bytes = file.str();
    EXPECT(reals(Model::load_buffer(bytes.data(), bytes.size())(row)[0]) == Reals{19, 32});
}

static void ports() {
    const Port x = Model::load("affine.onnx").inputs().at(0);
    EXPECT(x.name == "x" && x.text == "x: f32[batch,3]" && x.dtype == DType::F32 && x.sizes == Ints{-1, 3});
    EXPECT(x.size_names == std::vector<std::string>{"batch", ""} && !x.is_sequence && !x.is_optional);

    const Model loose = Model::load("loose.onnx");
    const std::vector<Port> inputs = loose.inputs();
    EXPECT(inputs.size() == 72 && inputs[0].is_sequence && inputs[1].is_optional && inputs[1].sizes == Ints{});
    EXPECT(!loose.outputs().at(0).dtype && !loose.outputs().at(0).sizes);
}

static void ownership() {
    tn_scope_begin();
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): a copy has a handle of its own
    const Tensor made = ones({2}), copied = made;
    tn_scope_end();
    EXPECT((made + copied).sum().item<int>() == 4);
    EXPECT(throws<ArgumentError>("NULL", [] { Tensor().sum(); }));

    std::vector<std::thread> threads;
    for (int64_t size = 2; size < 10; size++) {
        threads.emplace_back([size] {
            const std::string own = "f32[" + std::to_string(size) + ",1]";
            for (int i = 0; i < 500; i++) EXPECT(throws<ShapeError>(own, [&] { mm(ones({size, 1}), ones({20, 20})); }));
        });
    }
    for (auto &thread : threads) thread.join();
}

static void narrow_floats() {
    const Tensor x = full({1, 32}, 127.0), weight = x.encode("q8_0");
    EXPECT(weight.encoding() == "q8_0" && x.encoding().empty());
    EXPECT(linear(x, weight).to_vector<float>() == std::vector<float>{127 * 127 * 32});
    {
        const Autocast mixed(DType::BF16);
        EXPECT(linear(x, x).dtype() == DType::BF16);
        const Autocast off(DType::F32);
        EXPECT(linear(x, x).dtype() == DType::F32);
    }
    EXPECT(linear(x, x).dtype() == DType::F32);
}

template <typename T> static std::string printed(const T &value) {
    std::ostringstream text;
    text << value;
    return text.str();
}

static void everyday_lines() {
    const Tensor x = tensor({{1.0f, 5.0f, 3.0f}, {4.0f, 2.0f, 6.0f}});
    EXPECT(x.dim() == 2 && x.sizes() == Ints{2, 3} && x.stride(-2) == 3 && printed(x.sizes()) == "[2, 3]");
    EXPECT(printed(zeros({1}, x.to(DType::BF16).options()).dtype()) == "bf16" && printed(x.device()) + printed(cuda(1)) == "cpucuda:1");
    EXPECT(x.t().accessor<float, 2>()[2][1] == 6 && x.data_ptr<float>()[1] == 5 && x.data_ptr() == x.data<float>());
    EXPECT(throws<ShapeError>("rank is 2", [&] { return x.accessor<float, 1>(); }));
    EXPECT(ints(std::get<1>(x.sort(-1, true))) == Ints{1, 2, 0, 2, 0, 1} && ints(std::get<1>(x.sort(true, 0))) == Ints{0, 1, 0, 1, 0, 1});
    EXPECT(reals(x[0].clamp({}, 2)) == Reals{1, 2, 2} && reals(linear(x[0], x, {})) == Reals{35, 32});
    EXPECT(tensor({{{true}, {false}}}).sizes() == Ints{1, 2, 1} && throws<ShapeError>("rows", [] { return tensor({{1}, {2, 3}}); }));

    const Tensor doubled = x.requires_grad_() * 2;
    doubled.retain_grad();
    doubled[0].backward(tensor({1.0f, 2.0f, 3.0f}));
    EXPECT(reals(x.grad().value_or(x)[0]) == Reals{2, 4, 6} && reals(doubled.grad().value_or(x)[0]) == Reals{1, 2, 3});

    double elements[] = {1, 2, 3, 4};
    void *freed = nullptr;
    EXPECT(reals(from_blob(elements, {2, 2}, {1, 2}, [&](void *data) { freed = data; })) == Reals{1, 3, 2, 4});
    EXPECT(freed == elements && throws<ArgumentError>("stride", [&] { return from_blob(elements, {2, 2}, {1}); }));
}

int main(int /*count*/, char **arguments) {
    arithmetic();
    overloads();
    everyday_lines();
    indexing();
    bool_indices();
    assignment();
    gradients();
    compiled_functions();
    exceptions_in_bodies();
    a_compiled_step_learns();
    mapped_functions();
    lazy_mode();
    narrow_floats();
    files_and_traces(arguments[1]);
    models();
    ports();
    ownership();
    EXPECT(live_handles() == 0 && live_bytes() == 0);
    return failures != 0;
}
