#include <string>
#include <tenon.hpp>

int main(int /*count*/, char **arguments) {
    const tenon::Tensor one = tenon::ones({std::stol(arguments[2])});
    tenon::Tensor sum = one;
    for (long count = std::stol(arguments[1]); count > 0; count--) sum = sum + one;
}
