// A program with long vectors or batches, as passes over buffers. The cpu and cuda back ends both run these.
#pragma once

#include <cstdint>
#include <vector>

#include "host/plan/program.hpp"

namespace jostle {

/// One for each trajectory or, within a batch, for each sample. The first buffers are the program's slots.
struct PassBuffer {
  int length;
  bool is_per_sample = false;
  auto operator<=>(const PassBuffer&) const = default;
};

/// Where a node's value is: in a buffer or, without one, wherever such an input is kept.
struct Located {
  int node;
  int buffer = -1;
};

struct Pass {
  enum class Kind : std::uint8_t {
    /// One loop over entries, which reads all that it needs of an entry before it writes any.
    by_entry,
    /// One node that no such loop can hold. `in` has its operands.
    operation,
    /// Runs `body` on each sample of a batch, or on each row of the data. Each of `out` starts as -0, is added to by
    /// the body, and ends divided by the number of samples.
    samples,
  };

  Kind kind;
  int length = 1;
  std::vector<Located> in{};
  /// In order.
  std::vector<int> nodes{};
  std::vector<Located> out{};
  std::vector<Pass> body{};
};

struct PassList {
  std::vector<Pass> passes;
  /// Where the update begins. These buffers hold the sinks' values just then.
  std::size_t update = 0;
  std::vector<int> exits, summed, traced, observed;
};

struct Passes {
  std::vector<PassBuffer> buffers;
  /// Of the start, of a tick without a row, and of one with.
  PassList start, quiet, recorded;

  /// Of an output of a pass over samples: whether it is a batch's sum.
  [[nodiscard]] bool is_added_to(Located out, bool in_sample) const {
    return in_sample && !buffers[out.buffer].is_per_sample;
  }
};

/// `fits_in_loop` says which operations by entry the back end can put in one loop.
Passes divide_into_passes(const Program& program, bool (*fits_in_loop)(Op));

}  // namespace jostle
