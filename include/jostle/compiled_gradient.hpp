// How the library calls a gradient that was compiled elsewhere. jostle/functor.hpp fills this in.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace jostle {

struct CompiledGradient {
  /// The gradient alone, or whole momentum trajectories with one or with several in each thread.
  enum class Kernel : unsigned char { gradient, narrow_momentum, wide_momentum };

  template <class Real>
  struct Entries {
    /// x and gradient are [coordinate][count]. Points whose `present` is 0 are skipped; null skips none.
    void (*on_host)(const void* functor, const Real* x, const Real* present, Real* gradient, int count) = nullptr;
    /// Finds a kernel's cudaKernel_t, and returns a cudaError_t. Only a .cu file provides this.
    int (*kernel)(Kernel which, void** handle) = nullptr;
  };

  /// With `bytes`, this tells the parts and checkpoints of different functors apart.
  std::string name;
  int dimensions = 1;
  /// The functor itself.
  std::vector<std::byte> bytes;
  Entries<double> float64;
  Entries<float> float32;

  template <class Real>
  [[nodiscard]] const Entries<Real>& entries() const {
    if constexpr (sizeof(Real) == sizeof(double)) {
      return float64;
    } else {
      return float32;
    }
  }
};

}  // namespace jostle
