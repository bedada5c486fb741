// NumPy's file formats.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "host/support/file_io.hpp"

namespace jostle {

/// Of format 1.0, padded to a multiple of 64 bytes. `type` is Python text, such as "'<f8'".
std::string npy_header(std::string_view type, std::span<const std::size_t> shape, std::string_view comment = "");

/// An .npz file: a zip archive of .npy files. Nothing is compressed or copied, so an array goes straight to the sink.
class NpzWriter {
 public:
  explicit NpzWriter(const TextSink& sink) : sink_(sink) {}

  void add(std::string_view name, std::string_view type, std::span<const std::size_t> shape, std::string_view bytes);
  void finish() const;

 private:
  const TextSink& sink_;
  std::string directory_;
  std::uint64_t written_ = 0, entries_ = 0;
};

}  // namespace jostle
