// Types for parameters. Like `std::string_view` they borrow, so they are for passing and not for keeping.

#ifndef TENON_CPP_ARGUMENTS_HPP
#define TENON_CPP_ARGUMENTS_HPP

#include <array>
#include <initializer_list>
#include <optional>
#include <vector>

#include "values.hpp"

namespace tenon {

/// A bool that no number converts to, so that `var(x, 0)` and `var(x, false)` find different overloads.
class Flag {
public:
    template <typename T, std::enable_if_t<std::is_same_v<T, bool>, int> = 0> Flag(T value) : value_(value) {}

    operator bool() const { return value_; }

private:
    bool value_;
};

/// UTF-8 text.
class Text {
public:
    template <typename T, std::enable_if_t<std::is_convertible_v<const T &, const char *>, int> = 0>
    Text(const T &text) : text_(text) {}
    template <typename T, typename = decltype(std::declval<const T &>().c_str())>
    Text(const T &text) : text_(text.c_str()) {}

    [[nodiscard]] const char *c() const { return text_; }

private:
    const char *text_;
};

struct MaybeText : Text {
    using Text::Text;
    MaybeText() : Text(nullptr) {}
    MaybeText(std::nullopt_t /*absent*/) : Text(nullptr) {}
    MaybeText(const std::optional<std::string> &text) : Text(text ? text->c_str() : nullptr) {}
};

struct MaybeScalar : std::optional<Scalar> {
    MaybeScalar() = default;
    MaybeScalar(std::nullopt_t /*absent*/) {}
    template <typename T, std::enable_if_t<std::is_convertible_v<T, Scalar> && !std::is_same_v<T, bool>, int> = 0>
    MaybeScalar(T value) : std::optional<Scalar>(value) {}
    template <typename T> MaybeScalar(const std::optional<T> &value) : std::optional<Scalar>(value) {}
};

/// A tensor or another object, or `{}` or `std::nullopt` for none.
template <typename T> class Maybe {
public:
    Maybe() = default;
    Maybe(std::nullopt_t /*absent*/) {}
    Maybe(const T &object) : handle_(object.handle()) {}
    Maybe(const std::optional<T> &object) : handle_(object ? object->handle() : nullptr) {}

    [[nodiscard]] typename T::CHandle handle() const { return handle_; }

private:
    typename T::CHandle handle_ = nullptr;
};

/// A dimension for `vmap` to map over, or `unbatched`.
class BatchDim {
public:
    constexpr BatchDim(int64_t dim) : dim_(dim) {}

    [[nodiscard]] constexpr int64_t c() const { return dim_; }

private:
    int64_t dim_;
};

/// The absent dimension: of an input that `vmap` passes whole, or an output that is the same for every slice.
inline constexpr BatchDim unbatched = TN_UNBATCHED;

/// `{2, 3}`, a vector or an array. One integer is a list of one.
template <typename T> class List {
public:
    List() = default;
    List(std::initializer_list<T> items) : List(items.begin(), static_cast<int64_t>(items.size())) {}
    List(const std::vector<T> &items) : List(items.data(), static_cast<int64_t>(items.size())) {}
    template <size_t N> List(const std::array<T, N> &items) : List(items.data(), N) {}
    template <typename U, std::enable_if_t<std::is_same_v<T, int64_t> && std::is_integral_v<U> && !std::is_same_v<U, bool>, int> = 0>
    List(U only) : size_(1), only_(static_cast<int64_t>(only)) {}
    explicit List(const T *items, int64_t size) : items_(items), size_(size) {}

    [[nodiscard]] const T *data() const {
        if constexpr (std::is_same_v<T, int64_t>) {
            return items_ != nullptr ? items_ : &only_;
        }
        return items_;
    }
    [[nodiscard]] int64_t size() const { return size_; }

private:
    const T *items_ = nullptr;
    int64_t size_ = 0;
    int64_t only_ = 0;
};

template <typename T> struct MaybeList : List<T> {
    using List<T>::List;
    MaybeList(std::nullopt_t /*absent*/) : List<T>(nullptr, TN_ABSENT) {}
    MaybeList(const std::optional<std::vector<T>> &items) : List<T>(items ? List<T>(*items) : MaybeList(std::nullopt)) {}
};

namespace detail {

template <typename T> using IfBool = std::enable_if_t<std::is_same_v<T, bool>, int>;

// What C takes for each type.
inline const char *c(Text text) { return text.c(); }
inline const tn_scalar *c(const Scalar &value) { return value.c(); }
inline const tn_scalar *c(const MaybeScalar &value) { return value ? value->c() : nullptr; }
inline const tn_options *c(const Options &options) { return options.c(); }
inline tn_dtype c(DType dtype) { return static_cast<tn_dtype>(dtype); }
inline tn_device c(Device device) { return static_cast<tn_device>(device); }
inline tn_memory_format c(MemoryFormat format) { return static_cast<tn_memory_format>(format); }
inline uint32_t c(Graph graph) { return static_cast<uint32_t>(graph); }

template <typename T> auto c(const std::optional<T> &value) {
    if constexpr (std::is_enum_v<T>) {
        return value ? c(*value) : TN_ABSENT;
    } else {
        return value ? &*value : nullptr;
    }
}

/// A class with one member is laid out as that member is, and so are arrays of it.
template <typename C, typename T> const C *unwrapped(const List<T> &list) {
    static_assert(sizeof(std::array<T, 1>) == sizeof(std::array<C, 1>) && std::is_standard_layout_v<T>);
    return reinterpret_cast<const C *>(list.data());
}

inline const tn_scalar *c(const List<Scalar> &list) { return unwrapped<tn_scalar>(list); }
inline const int64_t *c(const List<BatchDim> &list) { return unwrapped<int64_t>(list); }
inline const char *const *c(const List<Text> &list) { return unwrapped<const char *>(list); }
template <typename T, typename C = decltype(std::declval<T>().handle())> const C *c(const List<T> &list) {
    return unwrapped<C>(list);
}

/// What a function gives that writes to the caller's array.
template <typename Collection, typename Item, typename Fill> Collection collect(Fill fill) {
    std::vector<Item> items(64);
    int64_t count = 0;
    for (;; items.resize(static_cast<size_t>(count) + 1)) {
        check(fill(items.data(), static_cast<int64_t>(items.size()), &count));
        if (static_cast<size_t>(count) < items.size()) break;
    }
    Collection collection;
    for (size_t i = 0; i < static_cast<size_t>(count); i++) collection.push_back(typename Collection::value_type(items[i]));
    return collection;
}

}  // namespace detail

}  // namespace tenon

#endif  // TENON_CPP_ARGUMENTS_HPP
