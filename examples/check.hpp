// Prints each of an example's checks, and remembers whether any failed.
#pragma once

#include <cmath>
#include <iostream>
#include <sstream>
#include <string>

class Checks {
 public:
  void that(const std::string& claim, bool holds) {
    std::cout << (holds ? "ok      " : "FAILED  ") << claim << '\n';
    failed_ = failed_ || !holds;
  }

  /// Within five standard errors: at three, correct code would fail too often.
  void near(const std::string& name, double value, double standard_error, double exact) {
    std::ostringstream claim;
    claim << name << " = " << value << " +- " << standard_error << "; exact " << exact;
    that(claim.str(), std::isfinite(standard_error) && std::abs(value - exact) <= 5 * standard_error);
  }

  [[nodiscard]] int exit_code() const { return failed_ ? 1 : 0; }

 private:
  bool failed_ = false;
};

/// Such as "beta 0.9: ".
inline std::string where(const std::string& name, double value) {
  std::ostringstream text;
  text << name << ' ' << value << ": ";
  return text.str();
}
