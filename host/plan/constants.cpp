#include "host/plan/constants.hpp"

#include <algorithm>

#include "host/expression/algebra.hpp"
#include "host/expression/reductions.hpp"
#include "host/plan/dimensions.hpp"
#include "host/support/each_of.hpp"

namespace jostle {

Value Constants::number(double value, int axis) {
  formulas_.numbers.push_back({value, axis});
  return tape_.input(Op::setting, static_cast<int>(formulas_.numbers.size()) - 1, axis >= 0 ? kOnCell : 0);
}

int Constants::index_of(const Array& array) {
  const auto is_same = [&](const Array& other) {
    return other == array &&
           (other.values().data() == array.values().data() || std::ranges::equal(other.values(), array.values()));
  };
  const auto index = static_cast<int>(std::ranges::find_if(formulas_.arrays, is_same) - formulas_.arrays.begin());
  if (index == std::ssize(formulas_.arrays)) formulas_.arrays.push_back(array);
  return index;
}

Entries Constants::vector(std::span<const double> values) {
  if (values.size() > kMostWrittenOut)
    return {tape_.input(Op::array, index_of(values), 0, static_cast<int>(values.size()))};
  return each_of(values, [&](double value) { return number(value); });
}

Quantity Constants::of_param(const Array& array) {
  if (!is_matrix(array)) return {vector(array.values())};
  const auto times = [this, array](const Entries& vector, bool is_transposed) {
    return matrix_times(array, vector, is_transposed);
  };
  return {.entries = is_vector(array) ? vector(array.values()) : Entries{},
          .matrix = {{static_cast<int>(array.rows()), static_cast<int>(array.columns()), times}}};
}

Entries Constants::row_of(const Array& data) {
  const auto columns = static_cast<int>(data.columns());
  Entries row;
  for (int column = 0; column < value_count(columns); ++column)
    row.push_back(tape_.input(Op::datum, index_of(data), kOnSample, value_length(columns), column));
  return row;
}

Entries Constants::matrix_times(const Array& matrix, const Entries& vector, bool is_transposed) {
  const auto terms = static_cast<std::size_t>(length_of(vector));
  const std::size_t length = matrix.values().size() / terms;
  if (terms > kMostWrittenOut && length > kMostWrittenOut) {
    const Node form{.op = is_transposed ? Op::transposed_product : Op::matrix_product,
                    .index = index_of(matrix),
                    .length = static_cast<int>(length)};
    return {tape_.record_like(form, vector[0])};
  }
  // With a short side, it is a dot for each entry, or one for all entries at once.
  const auto line = [&](std::size_t number, bool is_column) {
    std::vector<double> values(is_column ? matrix.rows() : matrix.columns());
    for (std::size_t j = 0; j < values.size(); ++j)
      values[j] = matrix.values()[is_column ? j * matrix.columns() + number : number * matrix.columns() + j];
    return this->vector(values);
  };
  Entries parts;
  for (std::size_t j = 0; j < (length > kMostWrittenOut ? terms : length); ++j) {
    parts.push_back(length > kMostWrittenOut ? algebra::product(line(j, !is_transposed)[0], vector[j])
                                             : algebra::dot_of(line(j, is_transposed), vector));
  }
  return length > kMostWrittenOut ? Entries{algebra::fold_by_halves(parts)} : parts;
}

}  // namespace jostle
