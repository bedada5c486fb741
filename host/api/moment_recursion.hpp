// Where the coordinates of a long vector are independent, the means and covariances of each follow a recursion of their
// own. That is one more program with long vectors, and has no noise.
#pragma once

#include <optional>

#include "host/plan/plan.hpp"

namespace jostle {

/// Of a linear study. Its one trajectory observes the mean and then the variance of each of the study's observables.
/// Nothing if coordinates meet in the update, or if a product in an observable is of two of them.
std::optional<Plan> plan_of_moments(const Plan& plan);

}  // namespace jostle
