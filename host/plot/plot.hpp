// The picture that fits a result, as SVG.
#pragma once

#include <string>

#include "jostle/result.hpp"

namespace jostle {

std::string draw(const Result& result);
std::string draw(const Paths& paths);

}  // namespace jostle
