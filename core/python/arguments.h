// Reads Python arguments, and says in plain words what is wrong with a bad one.
#pragma once

#include <nanobind/nanobind.h>

#include "grammar/grammar.h"
#include "python/apply.h"

namespace mw {

namespace nb = nanobind;

// A list or tuple as it is; anything else iterable as a new list.
class Items {
 public:
  Items(nb::handle values, const char* what);

  std::size_t size() const {
    return static_cast<std::size_t>(PySequence_Fast_GET_SIZE(sequence_.ptr()));
  }
  nb::handle operator[](std::size_t at) const {
    return PySequence_Fast_GET_ITEM(sequence_.ptr(), static_cast<Py_ssize_t>(at));
  }

 private:
  nb::object sequence_;
};

// `what` names the argument in an error.
i64 read_integer(nb::handle value, const char* what);
u64 read_index(nb::handle value, u64 end, const char* what);
std::vector<TokenId> read_tokens(nb::handle values, u32 vocabulary_size);
std::string_view read_bytes(nb::handle value);
Limits read_limits(nb::handle values);
// A dense tensor on the CPU, by its address, as making a NumPy view takes as long as masking a row.
Logits read_tensor(nb::handle tensor);

// The rows of a NumPy array or CPU tensor of one or two dimensions.
class Rows {
 public:
  Rows(nb::handle array, bool writable, const char* what);
  ~Rows() { PyBuffer_Release(&view_); }
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  std::size_t count() const {
    return view_.ndim == 2 ? static_cast<std::size_t>(view_.shape[0]) : 1;
  }
  std::size_t width() const { return static_cast<std::size_t>(view_.shape[view_.ndim - 1]); }
  std::size_t item_size() const { return static_cast<std::size_t>(view_.itemsize); }
  // A ctypes array gives no strides, which means that it is dense.
  std::ptrdiff_t stride() const {
    return view_.strides ? view_.strides[view_.ndim - 1] : view_.itemsize;
  }
  std::ptrdiff_t row_stride() const {
    return view_.strides ? view_.strides[0] : view_.shape[view_.ndim - 1] * view_.itemsize;
  }
  char* data(std::size_t row) const {
    return static_cast<char*>(view_.buf) + static_cast<std::ptrdiff_t>(row) * row_stride();
  }

 protected:
  Py_buffer view_;
};

class Bitmask : public Rows {
 public:
  Bitmask(nb::handle array, bool writable);

  void check_width(const Vocabulary& vocabulary) const;
  std::span<u32> operator[](std::size_t row) const {
    return {reinterpret_cast<u32*>(data(row)), width()};
  }
};

}  // namespace mw
