#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace jostle {

/// Faulting in small pages takes longer than computing a large result, and random rows of data would miss the TLB.
inline void ask_for_huge_pages(void* memory, std::size_t bytes) {
  constexpr std::uintptr_t kHugePage = 1 << 21;
  const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % kHugePage;
  if (bytes >= skipped + kHugePage)
    madvise(static_cast<char*>(memory) + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

template <class T>
std::vector<T> large_array(std::size_t size, T value = {}) {
  std::vector<T> values;
  values.reserve(size);
  ask_for_huge_pages(values.data(), size * sizeof(T));
  values.assign(size, value);
  return values;
}

/// SIMD loops may read or write this far past an array's end.
constexpr std::size_t kPaddingBytes = 256;

/// Aligned to a cache line, and followed by zeros. Only the padding is written.
template <class T>
std::shared_ptr<T> padded_array(std::size_t size) {
  constexpr std::align_val_t kCacheLine{64};
  T* values = static_cast<T*>(::operator new(size * sizeof(T) + kPaddingBytes, kCacheLine));
  ask_for_huge_pages(values, size * sizeof(T));
  std::fill_n(values + size, kPaddingBytes / sizeof(T), 0);
  return {values, [](T* memory) { ::operator delete(memory, kCacheLine); }};
}

template <class T>
std::shared_ptr<T> padded_zeros(std::size_t size) {
  std::shared_ptr<T> values = padded_array<T>(size);
  std::fill_n(values.get(), size, 0);
  return values;
}

template <class T>
std::shared_ptr<const T> padded_copy(std::span<const double> values) {
  std::shared_ptr<T> copy = padded_array<T>(values.size());
  std::ranges::copy(values, copy.get());
  return copy;
}

}  // namespace jostle
