// Values as text.

#ifndef TENON_CPP_PRINTING_HPP
#define TENON_CPP_PRINTING_HPP

#include <ostream>

#include "objects.hpp"

namespace tenon {

inline std::ostream &operator<<(std::ostream &stream, const Tensor &tensor) {
    return stream << (tensor.defined() ? tensor.to_string() : "an undefined tensor");
}

inline std::ostream &operator<<(std::ostream &stream, const Layer &layer) { return stream << layer.to_string(); }

inline std::ostream &operator<<(std::ostream &stream, const Sizes &sizes) {
    stream << "[";
    for (size_t dim = 0; dim < sizes.size(); dim++) stream << (dim > 0 ? ", " : "") << sizes[dim];
    return stream << "]";
}

inline std::ostream &operator<<(std::ostream &stream, Device device) {
    return device == Device::Cpu ? stream << "cpu" : stream << "cuda:" << detail::c(device) - TN_CUDA;
}

inline std::ostream &operator<<(std::ostream &stream, DType dtype) {
    switch (dtype) {
        case DType::U8: return stream << "u8";
        case DType::U16: return stream << "u16";
        case DType::U32: return stream << "u32";
        case DType::U64: return stream << "u64";
        case DType::I8: return stream << "i8";
        case DType::I16: return stream << "i16";
        case DType::I32: return stream << "i32";
        case DType::I64: return stream << "i64";
        case DType::F16: return stream << "f16";
        case DType::BF16: return stream << "bf16";
        case DType::F32: return stream << "f32";
        case DType::F64: return stream << "f64";
        case DType::C64: return stream << "c64";
        case DType::C128: return stream << "c128";
        case DType::Bool: return stream << "bool";
    }
    return stream << "dtype " << detail::c(dtype);
}

}  // namespace tenon

#endif  // TENON_CPP_PRINTING_HPP
