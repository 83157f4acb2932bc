// `save` writes safetensors, whatever the file is called. `load` reads any format of Tenon's, and takes all or nothing.

#ifndef TENON_TORCH_SERIALIZE_HPP
#define TENON_TORCH_SERIALIZE_HPP

#include "module.hpp"
#include "optim.hpp"

namespace torch {

namespace detail {

inline OrderedDict<std::string, Tensor> state_of(const nn::Module &module) {
    auto state = module.named_parameters();
    for (const auto &[name, buffer] : module.named_buffers()) state.insert(name, buffer);
    return state;
}

inline std::string group_prefix(size_t group) { return "group" + std::to_string(group) + "."; }

}  // namespace detail

inline void save(const TensorList &tensors, const std::string &path) {
    tenon::save_as(path, detail::numbered(tensors), "safetensors");
}
inline void save(const Tensor &tensor, const std::string &path) { save(TensorList{tensor}, path); }

inline void save(const nn::Module &module, const std::string &path) {
    const tenon::TensorMap map;
    for (const auto &[name, tensor] : detail::state_of(module)) map.set(name, tensor);
    tenon::save_as(path, map, "safetensors");
}

inline void save(optim::Optimizer &optimizer, const std::string &path) {
    const tenon::TensorMap map;
    auto &groups = optimizer.param_groups();
    for (size_t group = 0; group < groups.size(); group++)
        groups[group].native().save(map, detail::group_prefix(group));
    tenon::save_as(path, map, "safetensors");
}

inline void load(TensorList &tensors, const std::string &path) {
    const tenon::TensorMap map = tenon::load(path);
    TensorList loaded;
    for (int64_t index = 0; index < map.size(); index++) loaded.emplace_back(map.get(std::to_string(index)));
    tensors = std::move(loaded);
}

inline void load(Tensor &tensor, const std::string &path) {
    const tenon::TensorMap map = tenon::load(path);
    TORCH_CHECK(map.size() == 1, path, " has ", map.size(), " tensors, not one");
    tensor = Tensor(map.get(map.name(0)));
}

/// The module keeps its dtypes and its device. Tensors that it has no use for are passed over.
inline void load(nn::Module &module, const std::string &path) {
    const tenon::TensorMap map = tenon::load(path);
    const NoGradGuard guard;
    std::vector<std::pair<Tensor, Tensor>> copies;
    for (const auto &[name, tensor] : detail::state_of(module)) {
        const Tensor saved = map.get(name);
        TORCH_CHECK(saved.sizes() == tensor.sizes(), path, " has the shape ", saved.sizes(), " for ", name, ", not ",
                    tensor.sizes());
        copies.emplace_back(tensor, saved.to(tensor.options()));
    }
    for (const auto &[tensor, saved] : copies) tensor.copy_(saved);
}

inline void load(optim::Optimizer &optimizer, const std::string &path) {
    const tenon::TensorMap map = tenon::load(path);
    auto &groups = optimizer.param_groups();
    // Copies go first, so that a file which fits only some groups changes none.
    for (size_t group = 0; group < groups.size(); group++) {
        optim::OptimizerParamGroup(groups[group]).native().load(map, detail::group_prefix(group));
    }
    for (size_t group = 0; group < groups.size(); group++) {
        const tenon::Optimizer &native = groups[group].native();
        native.load(map, detail::group_prefix(group));
        groups[group].options().set_lr(native.learning_rate());
    }
}

template <typename T> void save(const nn::ModuleHolder<T> &module, const std::string &path) { save(*module, path); }
template <typename T> void save(const std::shared_ptr<T> &module, const std::string &path) { save(*module, path); }
template <typename T> void load(const nn::ModuleHolder<T> &module, const std::string &path) { load(*module, path); }
template <typename T> void load(const std::shared_ptr<T> &module, const std::string &path) { load(*module, path); }

}  // namespace torch

#endif  // TENON_TORCH_SERIALIZE_HPP
