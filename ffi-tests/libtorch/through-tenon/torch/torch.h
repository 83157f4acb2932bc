// For the linter, which thus reads the programs as they are built against Tenon.
#include <tenon/torch.hpp>
