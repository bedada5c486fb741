#pragma once

#include <functional>

#include "host/expression/parser.hpp"
#include "jostle/study.hpp"

namespace jostle {

using ParseOption = std::function<const Syntax&(std::string_view option, const std::string& text)>;

/// A matrix of one row or one column is both: a matrix beside `@`, and a vector elsewhere.
inline bool is_matrix(const Array& array) { return array.shape().size() == 2; }
inline bool is_vector(const Array& array) { return array.rows() == 1 || array.columns() == 1; }

/// The length of x: `dimensions`, or else what follows from the lists, indices and arrays that x meets. Lengths that
/// disagree are left for the binder, which knows where they stand.
int find_dimensions(const Study& study, const ParseOption& syntax_of);

}  // namespace jostle
