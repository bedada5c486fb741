#pragma once

#include <algorithm>
#include <charconv>
#include <string_view>
#include <vector>

#include "host/support/file_io.hpp"

namespace jostle {

/// Gathers many small pieces of text into a few large ones. Call flush() at the end.
class TextBuffer {
 public:
  explicit TextBuffer(const TextSink& sink) : sink_(sink) {}

  void text(std::string_view piece) {
    if (piece.size() > bytes_.size() - size_) flush();
    if (piece.size() > bytes_.size()) return sink_(piece);
    std::ranges::copy(piece, bytes_.data() + size_);
    size_ += piece.size();
  }

  /// In the fewest digits that read back exactly.
  template <class Number>
  void number(Number value) {
    if (bytes_.size() - size_ < 32) flush();
    size_ = std::to_chars(bytes_.data() + size_, bytes_.data() + bytes_.size(), value).ptr - bytes_.data();
  }

  void flush() {
    sink_({bytes_.data(), size_});
    size_ = 0;
  }

 private:
  const TextSink& sink_;
  std::vector<char> bytes_ = std::vector<char>(1 << 16);
  std::size_t size_ = 0;
};

}  // namespace jostle
