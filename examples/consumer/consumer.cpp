// A program of your own that links Jostle. It gets the same bits whatever flags it is built with.
#include <array>
#include <bit>
#include <cstdint>
#include <iostream>
#include <jostle/jostle.hpp>

int main() {
  const jostle::Result result = jostle::simulate({.lr = 0.05, .beta = 0.9, .steps = 50, .trajectories = 1000});
  const jostle::Series& x = result["x"];
  const jostle::Series& v = result["v"];
  std::cout.precision(17);
  std::cout << "Jostle " << jostle::version() << " on " << result.report.backend << '\n'
            << "x: mean " << x.mean.back() << ", variance " << x.var.back() << '\n'
            << "v: mean " << v.mean.back() << ", variance " << v.var.back() << '\n';

  // From a separate implementation. They are compared as integers, which -ffast-math cannot bend.
  constexpr std::array kGolden{-0.32459590849644349, 0.032240694114353256, -0.87655456006741927, 1.3284195589115919};
  const std::array figures{x.mean.back(), x.var.back(), v.mean.back(), v.var.back()};
  using Bits = std::array<std::uint64_t, kGolden.size()>;
  const bool same = std::bit_cast<Bits>(figures) == std::bit_cast<Bits>(kGolden);
  std::cout << (same ? "Every bit is as expected\n" : "FAILED: these are not the expected bits\n");
  return same ? 0 : 1;
}
