// Memory for a table of megabytes that is read at random. With small pages, most reads of it would
// miss the processor's table of addresses too.
#pragma once

#include <new>
#include <vector>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace mw {

template <class T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <class Other>
  HugePageAllocator(const HugePageAllocator<Other>&) {}

  T* allocate(std::size_t count) {
    void* const memory = ::operator new(count * sizeof(T), alignment(count));
#ifdef MADV_HUGEPAGE
    if (const std::size_t whole = count * sizeof(T) / kPage * kPage)
      madvise(memory, whole, MADV_HUGEPAGE);
#endif
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) { ::operator delete(memory, alignment(count)); }
  bool operator==(const HugePageAllocator&) const = default;

 private:
  static constexpr std::size_t kPage = 2 << 20;

  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t{count * sizeof(T) < kPage ? alignof(std::max_align_t) : kPage};
  }
};

template <class T>
using HugeVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace mw
