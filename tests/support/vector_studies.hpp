// Studies with long vectors and data, for several files of tests.
#pragma once

#include "tests/support/helpers.hpp"

namespace jostle::test {

/// A_ij = sqrt(2) cos(i j + (i j)^2 / 7), counted from 1.
Array test_matrix(std::size_t rows, std::size_t columns);

/// Of the vectors x and h, which have this length, and the matrix A, which has `rows` of it. It is one number.
std::string random_vector_loss(std::mt19937_64& random, int length, bool smooth);
/// Gives the study those of h, A and the data a and y that its texts use.
void add_arrays(Study& study, int rows);

/// Small enough for `reference`.
Study random_vector_study(std::mt19937_64& random);

/// Within four standard errors, which must be small enough to mean something.
void expect_mean(const Series& series, std::size_t row, double expected, double error_of_expected = 0);

}  // namespace jostle::test
