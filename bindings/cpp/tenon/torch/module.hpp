// The base of every part of a model.

#ifndef TENON_TORCH_MODULE_HPP
#define TENON_TORCH_MODULE_HPP

#include <cxxabi.h>

#include <cstdlib>
#include <typeinfo>

#include "autograd.hpp"
#include "ordered_dict.hpp"

/// Makes `Name` a shared reference to a `NameImpl`.
#define TORCH_MODULE(Name) TORCH_MODULE_IMPL(Name, Name##Impl)
#define TORCH_MODULE_IMPL(Name, Implementation)                        \
    class Name : public ::torch::nn::ModuleHolder<Implementation> {    \
    public:                                                            \
        using ::torch::nn::ModuleHolder<Implementation>::ModuleHolder; \
    }

namespace torch::nn {

template <typename Contained> class ModuleHolder {
    template <typename T>
    static constexpr bool is_holdable =
        std::is_base_of_v<ModuleHolder, T> || std::is_convertible_v<T, std::shared_ptr<Contained>>;

public:
    using ContainedType = Contained;

    ModuleHolder() : module_(std::make_shared<Contained>()) {}
    /// It holds nothing until it is assigned to.
    ModuleHolder(std::nullptr_t) {}
    ModuleHolder(std::shared_ptr<Contained> module) : module_(std::move(module)) {}
    template <typename First, typename... Rest,
              std::enable_if_t<sizeof...(Rest) != 0 || !is_holdable<std::decay_t<First>>, int> = 0>
    explicit ModuleHolder(First &&first, Rest &&...rest)
        : module_(std::make_shared<Contained>(std::forward<First>(first), std::forward<Rest>(rest)...)) {}

    [[nodiscard]] const std::shared_ptr<Contained> &ptr() const {
        TORCH_CHECK(!is_empty(), "the module's holder is empty");
        return module_;
    }
    [[nodiscard]] Contained *get() const { return ptr().get(); }
    Contained *operator->() const { return get(); }
    Contained &operator*() const { return *get(); }
    [[nodiscard]] bool is_empty() const { return module_ == nullptr; }
    explicit operator bool() const { return !is_empty(); }

    template <typename... Inputs> decltype(auto) operator()(Inputs &&...inputs) const {
        return get()->forward(std::forward<Inputs>(inputs)...);
    }
    auto operator[](size_t index) const { return (**this)[index]; }

private:
    std::shared_ptr<Contained> module_;
};

class Module : public std::enable_shared_from_this<Module> {
    using NamedTensors = OrderedDict<std::string, Tensor>;
    using NamedModules = OrderedDict<std::string, std::shared_ptr<Module>>;

public:
    Module() = default;
    explicit Module(std::string name) : name_(std::move(name)) {}
    Module(const Module &) = default;
    Module &operator=(const Module &) = default;
    virtual ~Module() = default;

    /// Unless it was given, that of its class.
    [[nodiscard]] std::string name() const {
        if (!name_.empty()) return name_;
        const std::unique_ptr<char, void (*)(void *)> text(
            abi::__cxa_demangle(typeid(*this).name(), nullptr, nullptr, nullptr), std::free);
        return text ? text.get() : "Module";
    }

    Tensor &register_parameter(const std::string &name, Tensor tensor, bool requires_grad = true) {
        if (tensor.defined()) tensor.set_requires_grad(requires_grad);
        return parameters_.insert(checked(name), std::move(tensor));
    }
    Tensor &register_buffer(const std::string &name, Tensor tensor) {
        return buffers_.insert(checked(name), std::move(tensor));
    }
    template <typename T> std::shared_ptr<T> register_module(const std::string &name, std::shared_ptr<T> module) {
        TORCH_CHECK(module != nullptr, "the module '", name, "' is null");
        children_.insert(checked(name), module);
        return module;
    }
    template <typename T> std::shared_ptr<T> register_module(const std::string &name, const ModuleHolder<T> &module) {
        return register_module(name, module.ptr());
    }

    [[nodiscard]] NamedTensors named_parameters(bool recurse = true) const {
        return gathered(&Module::parameters_, recurse);
    }
    [[nodiscard]] NamedTensors named_buffers(bool recurse = true) const { return gathered(&Module::buffers_, recurse); }
    [[nodiscard]] TensorList parameters(bool recurse = true) const { return named_parameters(recurse).values(); }
    [[nodiscard]] TensorList buffers(bool recurse = true) const { return named_buffers(recurse).values(); }
    [[nodiscard]] NamedModules named_children() const { return children_; }
    [[nodiscard]] std::vector<std::shared_ptr<Module>> children() const { return children_.values(); }

    /// With `include_self`, a `shared_ptr` must own this module.
    NamedModules named_modules(const std::string &prefix = "", bool include_self = true) {
        NamedModules found;
        if (include_self) found.insert(prefix, shared_from_this());
        for (const auto &[name, child] : children_) {
            for (const auto &[path, module] : child->named_modules(joined(prefix, name))) found.insert(path, module);
        }
        return found;
    }
    std::vector<std::shared_ptr<Module>> modules(bool include_self = true) {
        return named_modules("", include_self).values();
    }

    /// Calls `function` with this module, and then with each inside it.
    void apply(const std::function<void(Module &)> &function) {
        function(*this);
        for (const auto &child : children_) child.value()->apply(function);
    }

    /// This module as a `T`, or as what the holder `T` holds; null if it is none.
    template <typename T> auto *as() {
        if constexpr (std::is_base_of_v<Module, T>) {
            return dynamic_cast<T *>(this);
        } else {
            return dynamic_cast<typename T::ContainedType *>(this);
        }
    }

    virtual void train(bool on = true) {
        for (const auto &child : children_) child.value()->train(on);
        is_training_ = on;
    }
    void eval() { train(false); }
    [[nodiscard]] virtual bool is_training() const noexcept { return is_training_; }

    virtual void zero_grad(bool set_to_none = true) {
        for (const Tensor &parameter : parameters()) detail::clear_grad(parameter, set_to_none);
    }

    /// Moves the parameters, their gradients and the buffers: all of them, or none. Only floats change their dtype.
    void to(const TensorOptions &options, bool /*non_blocking*/ = false) {
        std::vector<std::pair<Tensor, Tensor>> moves;
        for (const TensorList &tensors : {parameters(), buffers()}) {
            for (const Tensor &tensor : tensors) moves.emplace_back(tensor, moved(tensor, options));
        }
        for (const auto &[old, replacement] : moves)
            detail::check(tn_tensor_repoint(old.handle(), replacement.handle()));
    }
    void to(Device device, ScalarType type, bool /*non_blocking*/ = false) { to(TensorOptions(device).dtype(type)); }

    virtual void pretty_print(std::ostream &stream) const { stream << name(); }

    friend std::ostream &operator<<(std::ostream &stream, const Module &module) {
        module.print_tree(stream, "");
        return stream;
    }

private:
    static const std::string &checked(const std::string &name) {
        TORCH_CHECK(!name.empty() && name.find('.') == std::string::npos, "the name '", name,
                    "' is empty, or has a dot");
        return name;
    }

    static std::string joined(const std::string &prefix, const std::string &name) {
        return prefix.empty() ? name : prefix + "." + name;
    }

    static Tensor moved(const Tensor &tensor, const TensorOptions &options) {
        const bool is_cast = options.has_dtype() && tensor.is_floating_point();
        const ScalarType type = is_cast ? options.dtype() : tensor.dtype();
        const Device device = options.has_device() ? options.device() : tensor.device();
        if (type == tensor.scalar_type() && device == tensor.device()) return tensor;
        Tensor replacement = tensor.detach().to(device, type).set_requires_grad(tensor.requires_grad());
        if (tensor.grad().defined()) replacement.set_grad(tensor.grad().to(device, type));
        return replacement;
    }

    [[nodiscard]] NamedTensors gathered(NamedTensors Module::*member, bool recurse) const {
        NamedTensors found;
        for (const auto &[name, tensor] : this->*member) {
            if (tensor.defined()) found.insert(name, tensor);
        }
        if (!recurse) return found;
        for (const auto &[prefix, child] : children_) {
            for (const auto &[name, tensor] : child->gathered(member, true)) found.insert(joined(prefix, name), tensor);
        }
        return found;
    }

    void print_tree(std::ostream &stream, const std::string &indent) const {
        pretty_print(stream);
        if (children_.is_empty()) return;
        stream << "(\n";
        for (const auto &[name, child] : children_) {
            stream << indent << "  (" << name << "): ";
            child->print_tree(stream, indent + "  ");
            stream << "\n";
        }
        stream << indent << ")";
    }

    std::string name_;
    NamedTensors parameters_;
    NamedTensors buffers_;
    NamedModules children_;
    bool is_training_ = true;
};

template <typename T> std::ostream &operator<<(std::ostream &stream, const ModuleHolder<T> &holder) {
    return stream << *holder;
}

}  // namespace torch::nn

#endif  // TENON_TORCH_MODULE_HPP
