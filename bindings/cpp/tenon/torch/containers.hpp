// Modules that hold others.

#ifndef TENON_TORCH_CONTAINERS_HPP
#define TENON_TORCH_CONTAINERS_HPP

#include "module.hpp"

namespace torch::nn {

/// Modules by number.
class ModuleListImpl : public Module {
public:
    ModuleListImpl() : Module("torch::nn::ModuleList") {}
    template <typename... Modules> explicit ModuleListImpl(Modules... modules) : ModuleListImpl() {
        (push_back(std::move(modules)), ...);
    }

    template <typename T> void push_back(T module) {
        list_.push_back(register_module(std::to_string(size()), shared(std::move(module))));
    }

    [[nodiscard]] size_t size() const { return list_.size(); }
    [[nodiscard]] bool is_empty() const { return list_.empty(); }
    [[nodiscard]] auto begin() const { return list_.begin(); }
    [[nodiscard]] auto end() const { return list_.end(); }
    std::shared_ptr<Module> operator[](size_t index) const {
        TORCH_CHECK(index < size(), "there is no module ", index, " among ", size());
        return list_[index];
    }
    [[nodiscard]] std::shared_ptr<Module> ptr(size_t index) const { return (*this)[index]; }
    template <typename T> T &at(size_t index) const {
        T *module = ptr(index)->as<T>();
        TORCH_CHECK(module != nullptr, "module ", index, " is a ", ptr(index)->name());
        return *module;
    }

protected:
    struct Title {
        const char *text;
    };
    explicit ModuleListImpl(Title title) : Module(title.text) {}

    /// A pointer, from a pointer, a holder or the module itself.
    template <typename T> static std::shared_ptr<T> shared(std::shared_ptr<T> module) { return module; }
    template <typename T> static auto shared(T module) {
        if constexpr (std::is_base_of_v<Module, T>) {
            return std::make_shared<T>(std::move(module));
        } else {
            return module.ptr();
        }
    }

    std::vector<std::shared_ptr<Module>> list_;
};
TORCH_MODULE(ModuleList);

/// Modules from a tensor to a tensor, which run in turn.
class SequentialImpl : public ModuleListImpl {
public:
    SequentialImpl() : ModuleListImpl(Title{"torch::nn::Sequential"}) {}
    template <typename... Modules> explicit SequentialImpl(Modules... modules) : SequentialImpl() {
        (push_back(std::move(modules)), ...);
    }

    template <typename T> void push_back(T module) { push_back(std::to_string(size()), std::move(module)); }
    template <typename T> void push_back(const std::string &name, T module) {
        const auto step = register_module(name, shared(std::move(module)));
        list_.push_back(step);
        steps_.emplace_back([step](Tensor input) -> Tensor { return step->forward(input); });
    }

    Tensor forward(Tensor input) {
        for (const auto &step : steps_) input = step(std::move(input));
        return input;
    }

private:
    std::vector<std::function<Tensor(Tensor)>> steps_;
};
TORCH_MODULE(Sequential);

/// A function of a tensor and of fixed `arguments`, as a module.
class FunctionalImpl : public Module {
public:
    template <typename Function, typename... Arguments>
    explicit FunctionalImpl(Function function, Arguments... arguments)
        : Module("torch::nn::Functional()"),
          function_([=](const Tensor &input) { return function(input, arguments...); }) {}

    Tensor forward(const Tensor &input) { return function_(input); }

private:
    std::function<Tensor(const Tensor &)> function_;
};
TORCH_MODULE(Functional);

}  // namespace torch::nn

#endif  // TENON_TORCH_CONTAINERS_HPP
