// Values by name.

#ifndef TENON_TORCH_ORDERED_DICT_HPP
#define TENON_TORCH_ORDERED_DICT_HPP

#include <deque>
#include <map>

#include "types.hpp"

namespace torch {

/// It keeps the order in which keys were added, and a reference to a value stays valid.
template <typename Key, typename Value> class OrderedDict {
public:
    struct Item : std::pair<Key, Value> {
        using std::pair<Key, Value>::pair;
        [[nodiscard]] const Key &key() const { return this->first; }
        Value &value() { return this->second; }
        [[nodiscard]] const Value &value() const { return this->second; }
        const Value *operator->() const { return &this->second; }
        const Value &operator*() const { return this->second; }
    };

    Value &insert(const Key &key, Value value) {
        TORCH_CHECK(positions_.emplace(key, items_.size()).second, "'", key, "' is defined already");
        return items_.emplace_back(key, std::move(value)).value();
    }

    [[nodiscard]] bool contains(const Key &key) const { return positions_.count(key) > 0; }
    Value *find(const Key &key) { return contains(key) ? &(*this)[key] : nullptr; }
    Value &operator[](const Key &key) { return items_[position_of(key)].value(); }
    const Value &operator[](const Key &key) const { return items_[position_of(key)].value(); }

    [[nodiscard]] size_t size() const { return items_.size(); }
    [[nodiscard]] bool is_empty() const { return items_.empty(); }
    auto begin() { return items_.begin(); }
    auto end() { return items_.end(); }
    [[nodiscard]] auto begin() const { return items_.begin(); }
    [[nodiscard]] auto end() const { return items_.end(); }

    [[nodiscard]] std::vector<Key> keys() const {
        std::vector<Key> keys;
        for (const Item &item : items_) keys.push_back(item.key());
        return keys;
    }
    [[nodiscard]] std::vector<Value> values() const {
        std::vector<Value> values;
        for (const Item &item : items_) values.push_back(item.value());
        return values;
    }

private:
    [[nodiscard]] size_t position_of(const Key &key) const {
        TORCH_CHECK(contains(key), "'", key, "' is not defined");
        return positions_.at(key);
    }

    std::deque<Item> items_;
    std::map<Key, size_t> positions_;
};

}  // namespace torch

#endif  // TENON_TORCH_ORDERED_DICT_HPP
