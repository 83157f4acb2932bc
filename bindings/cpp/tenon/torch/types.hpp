// Dtypes, devices and the options of a new tensor.

#ifndef TENON_TORCH_TYPES_HPP
#define TENON_TORCH_TYPES_HPP

#include <sstream>
#include <tenon.hpp>

/// Throws unless the condition holds, with what the other arguments print.
#define TORCH_CHECK(...) TENON_TORCH_CHECK_(__VA_ARGS__, "")
#define TENON_TORCH_CHECK_(condition, ...) ((condition) ? void() : ::torch::detail::refuse(#condition, __VA_ARGS__))

/// A setting of a class of options, with a getter and a setter that chains: `TORCH_ARG(bool, bias) = true;`.
#define TORCH_ARG(Type, name)                                           \
public:                                                                 \
    auto &name(Type value) {                                            \
        name##_ = std::move(value);                                     \
        return *this;                                                   \
    }                                                                   \
    [[nodiscard]] const Type &name() const noexcept { return name##_; } \
                                                                        \
private:                                                                \
    Type name##_

namespace torch {

using std::nullopt;
using std::optional;
using tenon::Error;
using tenon::Generator;
using tenon::MemoryFormat;
using tenon::Scalar;
using IntArrayRef = tenon::Sizes;

enum class ScalarType : tn_dtype {
    Byte = TN_U8,
    Char = TN_I8,
    Short = TN_I16,
    Int = TN_I32,
    Long = TN_I64,
    Half = TN_F16,
    Float = TN_F32,
    Double = TN_F64,
    ComplexFloat = TN_C64,
    ComplexDouble = TN_C128,
    Bool = TN_BOOL,
    BFloat16 = TN_BF16,
    UInt16 = TN_U16,
    UInt32 = TN_U32,
    UInt64 = TN_U64,
};
using Dtype = ScalarType;

inline constexpr auto kByte = ScalarType::Byte, kUInt8 = kByte, kU8 = kByte;
inline constexpr auto kChar = ScalarType::Char, kInt8 = kChar, kI8 = kChar;
inline constexpr auto kShort = ScalarType::Short, kInt16 = kShort, kI16 = kShort;
inline constexpr auto kInt = ScalarType::Int, kInt32 = kInt, kI32 = kInt;
inline constexpr auto kLong = ScalarType::Long, kInt64 = kLong, kI64 = kLong;
inline constexpr auto kHalf = ScalarType::Half, kFloat16 = kHalf, kF16 = kHalf;
inline constexpr auto kFloat = ScalarType::Float, kFloat32 = kFloat, kF32 = kFloat;
inline constexpr auto kDouble = ScalarType::Double, kFloat64 = kDouble, kF64 = kDouble;
inline constexpr auto kComplexFloat = ScalarType::ComplexFloat;
inline constexpr auto kComplexDouble = ScalarType::ComplexDouble;
inline constexpr auto kBool = ScalarType::Bool;
inline constexpr auto kBFloat16 = ScalarType::BFloat16;
inline constexpr auto kUInt16 = ScalarType::UInt16;
inline constexpr auto kUInt32 = ScalarType::UInt32;
inline constexpr auto kUInt64 = ScalarType::UInt64;

namespace detail {

template <typename... Parts> [[noreturn]] void refuse(const char *condition, const Parts &...parts) {
    std::ostringstream message;
    (message << ... << parts);
    throw tenon::ArgumentError(message.str().empty() ? std::string("expected ") + condition : message.str());
}

inline int64_t size_of(ScalarType type) {
    if (type == kComplexDouble) return 16;
    if (type == kLong || type == kUInt64 || type == kDouble || type == kComplexFloat) return 8;
    if (type == kInt || type == kUInt32 || type == kFloat) return 4;
    return type == kByte || type == kChar || type == kBool ? 1 : 2;
}

/// A dtype's own name, and that of its type in C++.
inline std::pair<const char *, const char *> names_of(ScalarType type) {
    switch (type) {
        case kByte: return {"Byte", "unsigned char"};
        case kChar: return {"Char", "signed char"};
        case kShort: return {"Short", "short int"};
        case kInt: return {"Int", "int"};
        case kLong: return {"Long", "long int"};
        case kHalf: return {"Half", "c10::Half"};
        case kFloat: return {"Float", "float"};
        case kDouble: return {"Double", "double"};
        case kComplexFloat: return {"ComplexFloat", "c10::complex<float>"};
        case kComplexDouble: return {"ComplexDouble", "c10::complex<double>"};
        case kBool: return {"Bool", "bool"};
        case kBFloat16: return {"BFloat16", "c10::BFloat16"};
        case kUInt16: return {"UInt16", "short unsigned int"};
        case kUInt32: return {"UInt32", "unsigned int"};
        case kUInt64: return {"UInt64", "long unsigned int"};
    }
    return {"Undefined", "undefined"};
}

}  // namespace detail

/// What `dtype()` gives: a `ScalarType` that prints as its type in C++.
class TypeMeta {
public:
    explicit TypeMeta(ScalarType type) : type_(type) {}

    operator ScalarType() const { return type_; }
    [[nodiscard]] ScalarType toScalarType() const { return type_; }

private:
    ScalarType type_;
};

inline std::ostream &operator<<(std::ostream &stream, ScalarType type) {
    return stream << detail::names_of(type).first;
}
inline std::ostream &operator<<(std::ostream &stream, TypeMeta type) { return stream << detail::names_of(type).second; }

enum class DeviceType { CPU, CUDA };
inline constexpr auto kCPU = DeviceType::CPU, kCUDA = DeviceType::CUDA;

class Device {
public:
    /// The index -1 is the first device of its type.
    Device(DeviceType type, int index = -1) : type_(type), index_(index) {
        TORCH_CHECK(index >= -1 && index <= (type == kCPU ? 0 : UINT16_MAX), "there is no device with the index ",
                    index);
    }
    Device(tenon::Device device) : Device(device == tenon::Device::Cpu ? kCPU : kCUDA) {
        if (is_cuda()) index_ = tenon::detail::c(device) - TN_CUDA;
    }
    /// "cpu", "cuda" or "cuda:1".
    Device(const std::string &name) : Device(name == "cpu" ? kCPU : kCUDA, index_in(name)) {}
    Device(const char *name) : Device(std::string(name)) {}

    [[nodiscard]] DeviceType type() const { return type_; }
    [[nodiscard]] int index() const { return index_; }
    [[nodiscard]] bool is_cpu() const { return type_ == kCPU; }
    [[nodiscard]] bool is_cuda() const { return type_ == kCUDA; }
    [[nodiscard]] std::string str() const {
        return (is_cpu() ? "cpu" : "cuda") + (index_ < 0 ? "" : ":" + std::to_string(index_));
    }
    [[nodiscard]] tenon::Device native() const {
        return is_cpu() ? tenon::Device::Cpu : tenon::cuda(static_cast<uint16_t>(index_ < 0 ? 0 : index_));
    }

private:
    static int index_in(const std::string &name) {
        if (name == "cpu" || name == "cuda") return -1;
        const std::string digits = name.rfind("cuda:", 0) == 0 ? name.substr(5) : "";
        const bool is_index =
            !digits.empty() && digits.size() < 6 && digits.find_first_not_of("0123456789") == std::string::npos;
        TORCH_CHECK(is_index, "there is no device called ", name);
        return std::stoi(digits);
    }

    DeviceType type_;
    int index_;
};

inline bool operator==(Device a, Device b) { return a.native() == b.native(); }
inline bool operator!=(Device a, Device b) { return !(a == b); }
inline std::ostream &operator<<(std::ostream &stream, Device device) { return stream << device.str(); }

/// Tenon's tensors are all strided.
enum class Layout { Strided };
inline constexpr auto kStrided = Layout::Strided;

class TensorOptions {
public:
    TensorOptions() = default;
    TensorOptions(ScalarType type) : native_(static_cast<tenon::DType>(type)) {}
    TensorOptions(TypeMeta type) : TensorOptions(type.toScalarType()) {}
    TensorOptions(Device device) : native_(device.native()), has_device_(true) {}
    TensorOptions(DeviceType type) : TensorOptions(Device(type)) {}
    TensorOptions(Layout /*layout*/) {}

    [[nodiscard]] TensorOptions dtype(ScalarType type) const {
        return {native_.dtype(static_cast<tenon::DType>(type)), has_device_};
    }
    [[nodiscard]] TensorOptions device(Device device) const { return {native_.device(device.native()), true}; }
    [[nodiscard]] TensorOptions device(DeviceType type, int index) const { return device(Device(type, index)); }
    [[nodiscard]] TensorOptions requires_grad(bool required) const {
        return {native_.requires_grad(required), has_device_};
    }
    [[nodiscard]] TensorOptions layout(Layout /*layout*/) const { return *this; }

    [[nodiscard]] TypeMeta dtype() const {
        return TypeMeta(has_dtype() ? static_cast<ScalarType>(c()->dtype) : kFloat);
    }
    [[nodiscard]] Device device() const { return static_cast<tenon::Device>(c()->device); }
    [[nodiscard]] bool requires_grad() const { return c()->requires_grad != 0; }
    [[nodiscard]] bool has_dtype() const { return c()->has_dtype != 0; }
    [[nodiscard]] bool has_device() const { return has_device_; }

    [[nodiscard]] const tn_options *c() const { return native_.c(); }

private:
    TensorOptions(tenon::Options native, bool has_device) : native_(native), has_device_(has_device) {}

    tenon::Options native_;
    bool has_device_ = false;
};

inline TensorOptions dtype(ScalarType type) { return type; }
inline TensorOptions device(Device device) { return device; }
inline TensorOptions requires_grad(bool required = true) { return TensorOptions().requires_grad(required); }

namespace Reduction {
enum Reduction : int64_t { None, Mean, Sum };
}
inline constexpr auto kNone = Reduction::None, kMean = Reduction::Mean, kSum = Reduction::Sum;

/// A number for each of `D` dimensions, or one for all.
template <size_t D> struct ExpandingArray : IntArrayRef {
    ExpandingArray(int64_t each) : IntArrayRef(std::vector<int64_t>(D, each)) {}
    ExpandingArray(std::initializer_list<int64_t> all) : ExpandingArray(std::vector<int64_t>(all)) {}
    ExpandingArray(const std::vector<int64_t> &all) : IntArrayRef(all) {
        TORCH_CHECK(all.size() == D, "expected ", D, " values, but got ", all.size());
    }
};

}  // namespace torch

#endif  // TENON_TORCH_TYPES_HPP
