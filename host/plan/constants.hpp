// The numbers and arrays that a study gives, as inputs of its tape. Changing them changes no kernel.
#pragma once

#include "host/expression/bind.hpp"
#include "host/plan/formulas.hpp"

namespace jostle {

class Constants {
 public:
  Constants(Tape& tape, Formulas& formulas) : tape_(tape), formulas_(formulas) {}

  /// `axis` sweeps it, unless that is -1.
  Value number(double value, int axis = -1);
  Entries vector(std::span<const double> values);
  /// A vector, or a matrix that can multiply one.
  Quantity of_param(const Array& array);
  /// That of the sample in hand.
  Entries row_of(const Array& data);

 private:
  int index_of(const Array& array);
  Entries matrix_times(const Array& matrix, const Entries& vector, bool is_transposed);

  Tape& tape_;
  Formulas& formulas_;
};

}  // namespace jostle
