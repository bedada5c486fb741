#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace jostle {

/// It asks for huge pages, since faulting in small ones takes longer than computing a large result.
template <class T>
std::vector<T> large_array(std::size_t size, T value = {}) {
  constexpr std::uintptr_t kHugePage = 1 << 21;
  std::vector<T> values;
  values.reserve(size);
  const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(values.data()) % kHugePage;
  if (size * sizeof(T) >= skipped + kHugePage)
    madvise(reinterpret_cast<char*>(values.data()) + skipped, (size * sizeof(T) - skipped) / kHugePage * kHugePage,
            MADV_HUGEPAGE);
  values.assign(size, value);
  return values;
}

}  // namespace jostle
