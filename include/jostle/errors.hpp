#pragma once

#include <functional>
#include <stdexcept>

#include "jostle/api.hpp"

namespace jostle {

/// A setting, expression or file that cannot be used. Nothing has been simulated or written.
class JOSTLE_API InvalidInput : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The machine let a valid request down: no GPU, a full disk.
class JOSTLE_API Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The stop token was set. A checkpoint, if one was asked for, has been saved.
class JOSTLE_API Interrupted : public std::runtime_error {
 public:
  Interrupted() : std::runtime_error("interrupted") {}
  using std::runtime_error::runtime_error;
};

/// Called often while files are read, written or merged. It may throw to end that, and then no file is changed.
using InterruptCheck = std::function<void()>;

}  // namespace jostle
