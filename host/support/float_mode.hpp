#pragma once

#include <cfenv>

namespace jostle {

/// Sets round-to-nearest with subnormals and no traps, then restores the caller's mode. A host program may have set
/// flush-to-zero, and its threads inherit that.
class StandardFloatMode {
 public:
  StandardFloatMode() {
    std::fegetenv(&callers_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~StandardFloatMode() { std::fesetenv(&callers_); }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;

 private:
  std::fenv_t callers_{};
};

}  // namespace jostle
