#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "host/support/text.hpp"

namespace jostle {

/// FILE, FILE:COLUMN or FILE:FIRST:LAST. A file's own name may have colons too.
struct TableSource {
  explicit TableSource(std::string_view text) {
    text = trim(text);
    for (std::error_code unknown;
         columns.size() < 2 && text.contains(':') && !std::filesystem::exists(text, unknown);) {
      columns.insert(columns.begin(), trim(text.substr(text.rfind(':') + 1)));
      text = text.substr(0, text.rfind(':'));
    }
    file = text;
  }

  std::filesystem::path file;
  std::vector<std::string_view> columns;
};

}  // namespace jostle
