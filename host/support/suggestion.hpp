#pragma once

#include <span>
#include <string>
#include <string_view>

namespace jostle {

/// "; did you mean 'x'?", if the name is a slip of the fingers or another word for one of `known`. Otherwise nothing,
/// since a hint at something different would lead to a wrong study.
std::string suggestion(std::string_view name, std::span<const std::string> known);

}  // namespace jostle
