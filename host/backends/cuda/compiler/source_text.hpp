// Pieces of C++ that both kinds of kernel are printed with.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <string>

#include "host/plan/program.hpp"

namespace jostle::cuda {

/// By its bits, which no locale can change.
inline std::string literal_text(double value) {
  return fmt::format("static_cast<Real>(model::bits_as<double>({:#x}ULL))", std::bit_cast<std::uint64_t>(value));
}

/// Its operands are named by their numbers.
inline std::string operation_text(const Node& node) {
  return fmt::format("model::apply<Op::{}>(n{})", name_of(node.op), fmt::join(node.used(), ", n"));
}

/// A function from 0, 1, 2... to these values, which folds away once its caller's loop is unrolled.
template <class Entries, class Print>
std::string table_text(std::string_view type, std::string_view name, const Entries& entries, Print print) {
  std::string text = fmt::format("  static JOSTLE_DEVICE {} {}(int i) {{\n", type, name);
  for (std::size_t i = 0; i < entries.size(); ++i)
    text += fmt::format("    if (i == {}) return {};\n", i, print(entries[i]));
  return text + "    return {};\n  }\n";
}

inline std::string draw_text(model::Draw draw) {
  return fmt::format("{{model::Law::{}, {}}}", draw.law == model::Law::normal ? "normal" : "uniform", draw.stream);
}

inline std::string histogram_text(HistogramLayout layout) {
  return fmt::format("{{{}, {}, {}, {}}}", layout.observable, layout.bins, layout.offset, layout.logarithmic);
}

template <class Number>
std::string constant(std::string_view name, Number value) {
  return fmt::format("  static constexpr {} {} = {};\n", std::is_same_v<Number, bool> ? "bool" : "int", name, value);
}

}  // namespace jostle::cuda
