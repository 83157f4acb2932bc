// Failures, as exceptions.

#ifndef TENON_CPP_ERROR_HPP
#define TENON_CPP_ERROR_HPP

#include <tenon.h>

#include <stdexcept>
#include <string>

namespace tenon {

/// Any failure. `what()` names the operator, the argument and the values.
class Error : public std::runtime_error {
public:
    Error(tn_status status, const std::string &message) : std::runtime_error(message), status_(status) {}

    [[nodiscard]] tn_status status() const noexcept { return status_; }

private:
    tn_status status_;
};

/// A failure of one kind.
template <tn_status Status> struct ErrorOf : Error {
    explicit ErrorOf(const std::string &message) : Error(Status, message) {}
};

using ArgumentError = ErrorOf<TN_ERR_ARGUMENT>;
using HandleError = ErrorOf<TN_ERR_HANDLE>;
using ShapeError = ErrorOf<TN_ERR_SHAPE>;
using DTypeError = ErrorOf<TN_ERR_DTYPE>;
using IndexError = ErrorOf<TN_ERR_INDEX>;
using NumericError = ErrorOf<TN_ERR_NUMERIC>;
using AutogradError = ErrorOf<TN_ERR_AUTOGRAD>;
using MemoryError = ErrorOf<TN_ERR_MEMORY>;
using IoError = ErrorOf<TN_ERR_IO>;
using FormatError = ErrorOf<TN_ERR_FORMAT>;
using DeviceError = ErrorOf<TN_ERR_DEVICE>;
using LimitError = ErrorOf<TN_ERR_LIMIT>;
using CallbackError = ErrorOf<TN_ERR_CALLBACK>;

namespace detail {

template <tn_status First = TN_ERR_ARGUMENT> [[noreturn]] void raise(tn_status status) {
    if constexpr (First > TN_ERR_CALLBACK) {
        throw Error(status, tn_last_error_message());
    } else if (status == First) {
        throw ErrorOf<First>(tn_last_error_message());
    } else {
        raise<First + 1>(status);
    }
}

[[noreturn]] inline void refuse_old_library() {
    throw Error(TN_ERR_ARGUMENT, "this program needs version " + std::to_string(TN_ABI_VERSION) +
                                     " of Tenon's ABI, but the library has version " + std::to_string(tn_abi_version()));
}

inline void check(tn_status status) {
    static const bool is_current = tn_abi_version() >= TN_ABI_VERSION;
    if (!is_current) refuse_old_library();
    if (status != TN_OK) raise(status);
}

}  // namespace detail

}  // namespace tenon

#endif  // TENON_CPP_ERROR_HPP
